"""Opening, losing and finding ports, and what the doctor says about them."""

import itertools
import os
import random
import subprocess
import sys
from dataclasses import replace

import pytest
from click.testing import CliRunner
from workbench import MAPS, PATHS, running, to, wait_until

from ik_som_ros.cli.doctor import command as doctor_command
from ik_som_ros.errors import HardwareError, InputError
from ik_som_ros.hardware import frames
from ik_som_ros.hardware.controllers import arduino
from ik_som_ros.hardware.driver import State
from ik_som_ros.hardware.link import SerialWire
from ik_som_ros.hardware.servo_map import write_servo_map
from ik_som_ros.simulation.boards.maestro import MaestroBoard
from ik_som_ros.simulation.boards.sketch import SketchBoard
from ik_som_ros.simulation.boards.ssc32 import Ssc32Board
from ik_som_ros.simulation.rig import board_for
from ik_som_ros.simulation.virtual_port import VirtualPort

NOBODY = 65534


def offered(tmp_path, board=None, baud=115200, name="port", **options):
    return VirtualPort(board or SketchBoard(boot_seconds=0.02), tmp_path / name, baud, **options)


def doctor(*arguments):
    result = CliRunner().invoke(doctor_command, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, result.output


def test_a_cable_pulled_in_mid_move_comes_back_under_another_name(tmp_path):
    by_id = tmp_path / "by-id" / "usb-Arduino"
    by_id.parent.mkdir()
    by_id.symlink_to(tmp_path / "ttyACM0")
    first = offered(tmp_path, name="ttyACM0").__enter__()
    with running(first.path, stable_names=by_id.parent) as driver:
        driver.enable(at_park=True)
        move = driver.move(to(30.0, elbow=120))
        wait_until(lambda: first.board.pulses[3] < 2220)
        first.__exit__()
        wait_until(lambda: driver.status.state == State.FAULT)
        assert not move.ok and "cable" in move.message and driver.status.angles is None
        by_id.unlink()
        with offered(tmp_path, name="ttyACM1") as second:
            by_id.symlink_to(second.path)
            wait_until(lambda: "Now connected" in driver.status.message)
            with pytest.raises(HardwareError, match="not enabled"):
                driver.move(to(elbow=10))
            assert second.board.pulses == {}
            driver.enable(at_park=True)
            assert second.board.pulses[3] == 2222


def test_a_second_driver_cannot_open_the_port_or_disturb_the_first(tmp_path):
    with offered(tmp_path) as port, running(port.path) as driver:
        driver.enable(at_park=True)
        with pytest.raises(HardwareError, match="is held by"):
            SerialWire(str(port.path), 9600)
        move = driver.move(to(elbow=1))
        wait_until(lambda: move.done)
        assert move.ok and port.resets == 1


def test_only_our_simulator_counts_as_one(tmp_path):
    with offered(tmp_path, marked=False) as port, running(port.path, speed=10.0) as driver:
        driver.enable(at_park=True)
        assert not driver.simulated and driver.move(to(elbow=60)).duration == pytest.approx(1 + 1 / 3)


def test_the_simulator_replaces_nothing_but_its_own_dead_link(tmp_path):
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "arm").symlink_to(tmp_path / "unplugged")
    for name in ("notes", "arm"):
        with pytest.raises(InputError, match="already exists"), offered(tmp_path, name=name):
            pass
    (tmp_path / "port").symlink_to(f"/proc/{os.getpid()}/fd/99999")
    with offered(tmp_path) as port:
        assert port.path.is_char_device()


@pytest.mark.parametrize("kind", MAPS)
def test_the_doctor_leaves_a_holding_arm_alone(tmp_path, kind):
    with offered(tmp_path, board_for(MAPS[kind]), MAPS[kind].baud) as port:
        with running(port.path, kind) as driver:
            driver.enable(at_park=True)
        held, seen = dict(port.board.pulses), []
        port.after_exchange = lambda data, now: seen.append(dict(port.board.pulses))
        wait_until(lambda: len(seen) > 3)
        status, said = doctor("--port", port.path, "--servo-map", PATHS[kind])
        assert status == 0 and "holds" in said
        assert held and all(pulses == held for pulses in seen)


def test_the_doctor_names_a_missing_port_and_a_file_that_is_none(tmp_path):
    status, said = doctor("--port", tmp_path / "ttyACM0")
    assert status == 1 and "does not exist" in said and "brltty" in said
    (tmp_path / "file").touch()
    assert "not a working serial port" in doctor("--port", tmp_path / "file")[1]


def test_the_doctor_names_missing_permission(tmp_path):
    with offered(tmp_path) as port:
        device, user = port.path.resolve(), os.geteuid()
        assert doctor("--port", device)[0] == 0
        device.chmod(0)
        os.seteuid(user or NOBODY)  # Root may open anything.
        try:
            status, said = doctor("--port", device)
        finally:
            os.seteuid(user)
    assert status == 1 and "usermod -aG dialout" in said


@pytest.mark.parametrize("kind", ["arduino", "feetech"])
def test_a_move_ends_where_it_should_through_noise_and_dropped_bytes(tmp_path, kind):
    board, servo, rng, seen = board_for(MAPS[kind]), MAPS[kind].servos[0], random.Random(1), []
    clean, messages = board.exchange, itertools.count()

    def spoiled(data):
        if not data or next(messages) % 7:
            return data
        at = rng.randrange(len(data))
        return data[:at] + rng.randbytes(rng.choice((0, 1, 5))) + data[at + 1 :]

    with offered(tmp_path, board, MAPS[kind].baud) as port, running(port.path, kind) as driver:
        driver.enable(at_park=True)
        port.after_exchange = lambda data, now: (
            board.sense(board.pulses),
            seen.append(board.pulses[servo.channel]),
        )
        board.exchange = lambda data, now: spoiled(clean(spoiled(data), now))
        move = driver.move(to(**{servo.name: 11.25}))
        wait_until(lambda: move.done and seen[-1] == (1069 if kind == "arduino" else 2176))
        assert move.ok and driver.link_errors > 3
    assert all(0 <= after - before <= 22 for before, after in itertools.pairwise(seen))


def test_the_doctor_names_the_program_that_holds_the_port(tmp_path):
    hold = "import os, sys; os.open(sys.argv[1], os.O_RDWR | os.O_NOCTTY); print(flush=True); input()"
    with offered(tmp_path) as port:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", hold, port.path], **pipes) as holder:
            holder.stdout.readline()
            status, said = doctor("--port", port.path)
            holder.communicate(b"\n")
    assert status == 1 and f"(process {holder.pid})" in said


def test_the_doctor_names_the_wrong_firmware(tmp_path, monkeypatch):
    class Newer(SketchBoard):
        def exchange(self, data, now):
            return frames.encode("I", 0, 2, 8) if data else b""

    with offered(tmp_path, Newer()) as port:
        assert "wrong firmware: it speaks protocol 2, not 1. Upload" in doctor("--port", port.path)[1]
    monkeypatch.setattr(arduino, "BOOT_SECONDS", 0.1)
    with offered(tmp_path, Ssc32Board()) as port:
        status, said = doctor("--port", port.path)
    assert status == 1 and "no banner" in said and "firmware/ik_som_servos" in said


@pytest.mark.parametrize(
    ("board", "kind", "cure"),
    [(MaestroBoard(dual_port=False), "maestro", "USB Dual Port"), (Ssc32Board(), "ssc32", "baud")],
)
def test_the_doctor_names_the_maestros_factory_mode_and_a_wrong_baud_rate(
    tmp_path, monkeypatch, board, kind, cure
):
    monkeypatch.setattr("ik_som_ros.hardware.link.PATIENT", (0.05,))
    with offered(tmp_path, board) as port:
        status, said = doctor("--port", port.path, "--controller", kind)
    assert status == 1 and cure in said


def test_the_doctor_compares_the_servo_map_with_the_model(tmp_path, arm_model_path):
    pitch, *others = MAPS["arduino"].servos
    write_servo_map(
        tmp_path / "map.yaml", replace(MAPS["arduino"], servos=(replace(pitch, upper=1.0), *others[:3]))
    )
    with offered(tmp_path) as port:
        status, said = doctor("--port", port.path, "--servo-map", PATHS["arduino"], "--model", arm_model_path)
        assert status == 0 and "agrees" in said
        status, said = doctor(
            "--port", port.path, "--servo-map", tmp_path / "map.yaml", "--model", arm_model_path
        )
    assert status == 1 and "joint wrist is not in the servo map" in said
    assert "shoulder_pitch from -30.0° to 130.0°, but the servo map allows -30.0° to 57.3°" in said
