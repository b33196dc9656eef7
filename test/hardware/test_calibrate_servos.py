"""Calibration key by key, and then the real command on a terminal of its own."""

import math
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import pairwise

import pytest
from workbench import MAPS, PATHS, wait_until

from ik_som_ros.errors import InputError
from ik_som_ros.hardware.calibrator import Calibrator
from ik_som_ros.hardware.connection import greet
from ik_som_ros.hardware.jogger import Jogger
from ik_som_ros.hardware.map_editor import MapEditor
from ik_som_ros.hardware.servo_map import read_servo_map
from ik_som_ros.simulation.boards.sketch import SketchBoard
from ik_som_ros.simulation.direct_wire import DirectWire
from ik_som_ros.simulation.rig import board_for
from ik_som_ros.simulation.virtual_port import VirtualPort


class Session:
    """Calibrates `elbow`, on channel 3."""

    def __init__(self, path, kind="arduino"):
        self.board, self.said, self.history = board_for(MAPS[kind]), [], []
        self.wire, editor = DirectWire(self.board, MAPS[kind].baud), MapEditor(path, kind, None)
        jogger = Jogger(greet(self.wire, kind, [3])[0], 3, editor.wiring, editor.first_pulse("elbow"))
        self.calibrator = Calibrator("elbow", 3, jogger, editor.save, self.said.append)

    def press(self, keys, ticks=6):
        for key in keys:
            self.calibrator.press("enter" if key == "\n" else key)
            for _ in range(ticks):
                self.wire.time += 0.02
                self.board.sense(self.board.pulses)
                self.calibrator.tick()
                self.history.append(self.board.pulses.get(3))


@pytest.mark.parametrize("kind", MAPS)
def test_a_reversed_joint_is_recorded(tmp_path, kind):
    session, middle = Session(tmp_path / "map.yaml", kind), 2048 if kind == "feetech" else 1500
    session.press("ek0\npDl" + "A" * 9 + "k20\nAAus")
    (servo,) = read_servo_map(tmp_path / "map.yaml").servos
    assert session.calibrator.saved and servo.reversed and servo.pulses == (middle, middle - 200)
    assert list(map(math.degrees, (servo.lower, servo.park, servo.upper))) == pytest.approx([-2.5, 0, 25])
    assert max(abs(b - a) for a, b in pairwise(session.history)) <= 6


def test_redoing_one_joint_keeps_the_others_and_starts_at_its_old_park(tmp_path):
    session = Session(shutil.copy(PATHS["arduino"], tmp_path))
    session.press("ek0\nlp" + "A" * 8 + "k18,5\nus")
    old, new = MAPS["arduino"], read_servo_map(tmp_path / "servos.yaml")
    assert session.history[0] == 2222 and new.servos[3].pulses == (2222, 2022)
    assert (
        new.servos[:3] + new.servos[4:] == old.servos[:3] + old.servos[4:]
        and new.fingerprint != old.fingerprint
    )


def test_nothing_moves_before_e_a_burst_of_keys_goes_no_further_than_one_and_space_is_limp(tmp_path):
    session = Session(tmp_path / "map.yaml")
    session.press("DDklups\n")
    assert set(session.history) == {None} and "JUMP to 1550" in session.calibrator.prompt()
    session.press("e" + "D" * 200, ticks=0)
    session.press("z", ticks=50)
    assert session.board.pulses == {3: 1580}
    session.press("k45 deg\n")
    assert session.board.pulses == {3: 1580} and session.said[-1] == "45° at 1580"
    session.press("k ")
    assert session.board.pulses == {}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("ek0\nlps", "still to mark: k, u"),
        ("eknan\n", "not an angle"),
        ("ek0\nlpDDk1.5\nus", "span 10°"),
        ("ek0\nlpDDk20\nDDk10\nus", "only rise or only fall"),
        ("epDk0\nlDDk20\nus", "park"),
    ],
)
def test_an_unusable_calibration_is_not_saved(tmp_path, keys, cause):
    session = Session(tmp_path / "map.yaml")
    session.press(keys)
    assert cause in session.said[-1] and not session.calibrator.saved and not list(tmp_path.iterdir())


def test_a_bus_servo_is_calibrated_by_hand_unless_it_crosses_its_seam(tmp_path):
    for far, saved in ((3072, True), (40, False)):
        session = Session(tmp_path / f"{far}.yaml", "feetech")
        session.press("k0\nlp")
        for count in (3000, 4090, far):
            session.board.sense({3: count})
            session.press("z")
        session.press("k90\nus")
        assert set(session.history) == {None} and session.calibrator.saved == saved
    assert "seam" in session.said[-1]


def test_a_damaged_map_is_never_overwritten(tmp_path):
    (tmp_path / "map.yaml").write_text("joints: 3")
    with pytest.raises(InputError, match="version is missing"):
        MapEditor(tmp_path / "map.yaml", None, None)


@contextmanager
def in_a_terminal(port, path):
    """The command's process, and a function that types and then waits for some text."""
    master, slave = os.openpty()
    os.set_blocking(master, False)
    arguments = ["calibrate-servos", "--port", port.path, "-o", path, "--joint", "elbow"]
    command = [sys.executable, "-m", "ik_som_ros.cli.main", *arguments]
    process = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave)

    def converse(typed, awaited=""):
        screen = bytearray()

        def appeared():
            with suppress(BlockingIOError):
                screen.extend(shown := os.read(master, 4096))
                print(shown)
            return awaited.encode() in screen

        os.write(master, typed.encode())
        wait_until(appeared)

    try:
        converse("", "Channel of elbow [3]")
        converse("\n", "elbow ")
        yield process, converse
    finally:
        process.kill()
        process.wait()
        os.close(master)
        os.close(slave)


def test_the_command_in_a_terminal_and_killed_at_random_while_it_saves(tmp_path):
    path, rng, seen = shutil.copy(PATHS["arduino"], tmp_path), random.Random(0), []
    with VirtualPort(SketchBoard(boot_seconds=0.02), tmp_path / "port", 115200) as port:
        port.after_exchange = lambda data, now: seen.append(port.board.pulses.get(3))
        for turn in range(4):
            start = 2222 - 25 * turn
            with in_a_terminal(port, path) as (process, converse):
                converse("e", f"elbow at {start}; still to mark")
                converse("k0\nlp\x1b[B", f"elbow at {start - 25};")
                converse("k10\nu", "press s to save")
                converse("s")
                if turn:
                    time.sleep(rng.uniform(0, 0.004))
                else:
                    assert process.wait(60) == 0
            servos = read_servo_map(path).servos
            assert servos[3].pulses in [(2222 - 25 * t, 2197 - 25 * t) for t in range(turn + 1)]
            assert servos[:3] == MAPS["arduino"].servos[:3] and port.board.pulses == {3: start - 25}
    energised = seen[seen.index(2222) :]
    assert port.resets == 1 and all(0 <= before - after <= 6 for before, after in pairwise(energised))
