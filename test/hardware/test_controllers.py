"""The vendors' worked examples and each controller's quirks, over a pseudo-terminal."""

import random
from contextlib import contextmanager, suppress
from itertools import pairwise

import pytest
import serial
from workbench import MAPS, PARK_PULSES, Bench, running, to, wait_until

from ik_som_ros.errors import HardwareError
from ik_som_ros.hardware.connection import Connector
from ik_som_ros.hardware.controllers import feetech, maestro, ssc32
from ik_som_ros.hardware.driver import State
from ik_som_ros.simulation.boards.feetech import FeetechBus
from ik_som_ros.simulation.boards.maestro import MaestroBoard
from ik_som_ros.simulation.boards.ssc32 import Ssc32Board
from ik_som_ros.simulation.rig import board_for
from ik_som_ros.simulation.virtual_port import VirtualPort

hexes = bytes.fromhex


@contextmanager
def connected(tmp_path, kind, board, channels):
    """A controller on a port, and every byte that the board has heard."""
    heard = bytearray()
    with VirtualPort(board, tmp_path / "port", MAPS[kind].baud) as port:
        port.after_exchange = lambda data, now: heard.extend(data)
        controller, _ = Connector(port.path, kind, MAPS[kind].baud, channels)()
        yield controller, heard
        controller.link.wire.close()


@pytest.mark.parametrize(
    ("board", "baud", "dialogue"),
    [
        (
            MaestroBoard(),
            9600,
            [(hexes("8402702E 87050C01 9002"), hexes("7017")), (hexes("A1"), hexes("0000"))],
        ),
        (MaestroBoard(), 9600, [(hexes("8402702E 9F02030000702E 9002 A1"), hexes("0000 1000"))]),  # a Micro 6
        (
            Ssc32Board(),
            9600,
            [
                (b"#5P1500T9000\rQ\rQP5\r", b".\x96"),
                (b"#5P1600#10P750T25000\rQ\r", b"+"),
                (b"#10P750\r#10P2250S1\rQP10\r", b"\x4b"),
                (b"#5L\rQP5\r", b"\0"),
            ],
        ),
        (
            FeetechBus({1: 2048, 2: 1024}),
            1_000_000,
            [
                (hexes("FFFF010201FB"), hexes("FFFF010200FC")),
                (hexes("FFFF0105032A0008C4 FFFF0104032801CE"), hexes("FFFF010200FC") * 2),
                (hexes("FFFF0104023802BE"), hexes("FFFF0104000008F2")),
                (hexes("FFFFFE06823802 0102 3C"), hexes("FFFF0104000008F2 FFFF0204000004F5")),
            ],
        ),
    ],
)
def test_the_simulated_boards_answer_the_vendors_examples(tmp_path, board, baud, dialogue):
    with (
        VirtualPort(board, tmp_path / "port", baud) as port,
        serial.Serial(str(port.path), baud, timeout=30) as line,
    ):
        for request, reply in dialogue:
            line.write(request)
            assert line.read(len(reply)) == reply


def test_our_bytes_are_the_vendors_examples():
    assert maestro.command(maestro.SET_SPEED, 5, 140) == hexes("87050C01")
    assert ssc32.group_move({5: 1600, 10: 750}, 2500) == b"#5P1600#10P750T2500\r"
    assert feetech.packet(1, 1) == hexes("FFFF010201FB")
    assert feetech.sync_read(56, 2, [1, 2]) == hexes("FFFFFE0682380201023C")
    assert list(feetech.replies(hexes("FF FFFF0104000008F2 FFFF0104000008F3"), 2)) == [(1, 0, hexes("0008"))]
    assert feetech.signed(0x8005) == -5


def test_maestro_bytes(tmp_path):
    with connected(tmp_path, "maestro", MaestroBoard(), [2]) as (controller, heard):
        controller.start({2: 1500}, {})
        assert heard.startswith(hexes("A1")) and hexes("8402702E") in heard and hexes("9002") in heard
        assert controller.read().held == {2: 1500}
        controller.limp()
        assert hexes("84020000") in heard and not {0x9F, 0x93} & set(heard)


def test_ssc32_first_move_has_no_time_and_a_half_sent_line_is_cancelled(tmp_path):
    board = Ssc32Board()
    board.exchange(b"#5P9", 0.0)
    with connected(tmp_path, "ssc32", board, [5]) as (controller, heard):
        assert board.pulses == {}
        controller.start({5: 1504}, {})
        controller.send({5: 1600})
        wait_until(lambda: board.pulses == {5: 1600})
        controller.limp()
        assert b"#5P1504\r" in heard and b"#5P1600S3840T25\r" in heard and b"#5L\r" in heard


def test_feetech_copies_position_to_goal_before_torque(tmp_path):
    with connected(tmp_path, "feetech", FeetechBus({1: 2048, 2: 1024}), [1, 2]) as (controller, heard):
        controller.start(controller.read().known, {})
        assert heard.index(hexes("FFFFFE0A832A0201000802000439")) < heard.index(hexes("83 28 01 0101 0201"))
        assert controller.confirm() == {1: 2048, 2: 1024}


@pytest.mark.parametrize("kind", MAPS)
def test_a_move_over_a_port(tmp_path, kind):
    board, servo = board_for(MAPS[kind]), MAPS[kind].servos[0]
    with (
        VirtualPort(board, tmp_path / "port", MAPS[kind].baud) as port,
        running(port.path, kind, 4.0) as driver,
    ):
        port.after_exchange = lambda data, now: board.sense(board.pulses)
        driver.enable(at_park=True)
        move = driver.move(to(**{servo.name: 45}))
        wait_until(lambda: move.done)
        assert move.ok
        wait_until(lambda: board.pulses[servo.channel] == (2560 if kind == "feetech" else 1444))


def test_maestro_factory_pulse_range_is_a_fault_with_its_cure():
    bench = Bench("maestro", MaestroBoard(limits=(992, 2000)), enabled=False)
    with pytest.raises(HardwareError, match=r"sends 992 µs on channel 0, not 944.*Min and Max"):
        bench.driver.enable(at_park=True)
    assert bench.driver.status.state == State.FAULT


def test_maestro_error_drops_the_arm_and_no_target_snatches_it_up():
    bench = Bench("maestro")
    move = bench.driver.move(to(elbow=90))
    bench.tick(10)
    bench.board.fail(0b100010)
    bench.tick(50)
    assert "(overrun, timeout)" in move.message and bench.board.pulses == {}


def test_maestro_speed_limit_of_its_own_is_lifted():
    board = MaestroBoard()
    board.exchange(hexes("87030100"), 0.0)
    bench = Bench("maestro", board)
    assert bench.go(to(elbow=90)).ok and board.pulses[3] == 1222


def test_ssc32_resends_a_last_step_that_was_lost():
    bench = Bench("ssc32")
    bench.go(to(elbow=45))
    bench.board.pulses[3] += 30
    bench.tick(12)
    assert bench.board.pulses[3] == 1722 and bench.driver.status.state == State.ENABLED


@pytest.mark.parametrize(("sound", "damaged"), [(b"#3P2", b"#3P"), (b"#3P2", b"#3P0"), (b"#3P", b"#1P")])
@pytest.mark.parametrize("ticks_before", range(1, 6))
def test_ssc32_creeps_on_a_damaged_number_and_is_put_right(sound, damaged, ticks_before):
    bench = Bench("ssc32")
    move = bench.driver.move(to(elbow=19))
    bench.tick(ticks_before)
    seen = [(bench.wire.time, dict(bench.board.pulses))]
    bench.wire.after_write = lambda data: seen.append((bench.wire.time, dict(bench.board.pulses)))
    bench.wire.request_damage.extend([lambda query: query, lambda line: line.replace(sound, damaged)])
    assert bench.finish(move).ok
    bench.tick(10)
    for (then, before), (now, after) in pairwise(seen):
        assert max(abs(after[channel] - before[channel]) for channel in after) <= 1000 * (now - then) + 1
    assert bench.board.pulses == PARK_PULSES | {3: 2011}


def feetech_at(count):
    return Bench("feetech", FeetechBus(dict.fromkeys(range(2, 7), 2048) | {1: count}), enabled=False)


def test_feetech_starts_from_the_measured_pose_even_if_its_first_goal_is_lost():
    bench, seen = feetech_at(3072), []
    bench.wire.after_write = lambda data: seen.append(bench.board.pulses.get(1))
    bench.wire.request_damage.extend([lambda read: read, lambda goal: b""])
    bench.driver.enable()
    assert set(seen) == {None, 3072}
    assert bench.driver.status.angles[0] == pytest.approx(1.5708, abs=1e-4)


def test_feetech_just_outside_a_limit_comes_back_and_far_outside_is_refused():
    near = feetech_at(3350)
    near.driver.enable()
    assert near.go(to(shoulder_pan=100)).ok and max(pulses[1] for pulses in near.history[1:]) == 3350
    with pytest.raises(HardwareError, match="shoulder_pan is at -180°, far outside"):
        feetech_at(-5).driver.enable()


@pytest.mark.parametrize(
    ("bit", "name"), [(1, "voltage"), (2, "sensor"), (4, "heat"), (8, "current"), (32, "load")]
)
def test_feetech_error_is_a_fault_and_limp_still_works(bit, name):
    bench = Bench("feetech")
    bench.board.errors[3] = bit
    bench.tick()
    assert bench.driver.status.state == State.FAULT and name in bench.driver.status.message
    with pytest.raises(HardwareError, match="servo 3"):
        bench.driver.enable()
    assert bench.driver.limp() and bench.board.pulses == {}


def test_feetech_blocked_joint_fails_its_move_and_reports_the_measured_angle():
    bench = Bench("feetech")
    bench.blocked = True
    assert "elbow_flex ended 15° short" in bench.go(to(elbow_flex=15)).message
    assert bench.driver.status.angles[2] == 0
    assert bench.board.pulses[3] - 2048 <= 57 and bench.driver.status.state == State.ENABLED


def test_feetech_blocked_in_mid_move_stops_a_stream_and_does_not_leap_once_freed():
    bench = Bench("feetech")
    bench.blocked = True
    for _ in range(200):
        with suppress(HardwareError):
            move = bench.driver.move(to(elbow_flex=90))
        bench.tick()
    ahead = [(pulses[3] - 2048) * 360 / 4096 for pulses in bench.history[1:]]
    assert max(ahead) < 22 and ahead[-1] < 5.1
    assert "elbow_flex fell 2" in move.message and bench.driver.status.state == State.DISABLED


def test_feetech_names_a_silent_servo_and_one_in_wheel_mode():
    missing = Bench("feetech", FeetechBus(dict.fromkeys((1, 2, 3, 5, 6), 2048)), enabled=False)
    assert "servo 4 does not answer" in missing.driver.status.message
    wheel = board_for(MAPS["feetech"])
    wheel.registers[2][33] = 1
    assert "servo 2 is in mode 1" in Bench("feetech", wheel, enabled=False).driver.status.message


@pytest.mark.parametrize("kind", MAPS)
def test_fuzzed_replies_raise_nothing_but_hardware_errors(kind):
    rng, bench = random.Random(3), Bench(kind)

    def spoil(reply):
        cut = rng.randrange(len(reply))
        junk = rng.randbytes(rng.choice((1, len(reply), 2000)))
        return rng.choice(
            (junk, reply[:cut], reply[:cut] + junk[:1] + reply[cut + 1 :], junk + reply, reply * 2, reply)
        )

    for _ in range(300):
        bench.wire.reply_damage.extend([spoil] * (12 - len(bench.wire.reply_damage)))
        with suppress(HardwareError):
            rng.choice((bench.restart, bench.driver.limp, lambda: bench.driver.enable(at_park=True)))()
        bench.tick(2)
    bench.wire.reply_damage.clear()
    bench.restart()
    bench.driver.limp()
    bench.driver.enable(at_park=True)
    assert bench.go(to(**{bench.map.joint_names[0]: 20})).ok
