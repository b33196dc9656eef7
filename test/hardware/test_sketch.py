"""One set of protocol tests for the compiled firmware and the simulated board, so they cannot drift."""

import random
import statistics

import pytest
import serial
from avr_board import AVAILABLE, INSTALL, AvrBoard
from workbench import PARK_PULSES, running, to, wait_until

from ik_som_ros.hardware.driver import State
from ik_som_ros.hardware.frames import decode, encode
from ik_som_ros.simulation.boards.sketch import SketchBoard
from ik_som_ros.simulation.virtual_port import VirtualPort

FIRMWARE = [pytest.mark.firmware, pytest.mark.skipif(not AVAILABLE, reason=f"needs the AVR tools: {INSTALL}")]


def builds(*names):
    return pytest.mark.parametrize(
        "build", [pytest.param(name, marks=[] if name == "simulated" else FIRMWARE) for name in names]
    )


def make(build, **options):
    return SketchBoard() if build == "simulated" else AvrBoard(build, **options)


class Talk:
    def __init__(self, build):
        self.board, self.now = make(build, longest_run=10), 0.05
        self.banner = self.board.exchange(b"", self.now)

    def raw(self, data):
        return [(frame.kind, *frame.numbers) for frame in decode(self.board.exchange(data, self.now))]

    def __call__(self, kind, *numbers):
        return self.raw(encode(kind, 7, *numbers))

    def pulses(self, after=0.05):
        self.now += after
        self.board.exchange(b"", self.now)
        return pytest.approx(self.board.pulses, abs=3)

    def drive(self):
        assert self("L", 0, 1000, 2000) + self("L", 7, 400, 2600) + self("E") == [("A", 0, 0)] * 2 + [
            ("A", 1, 0)
        ]
        assert self("S", 0, 1500, 7, 2600) == [("A", 1, 0)]
        return self


both = builds("simulated", "uno", "pca9685")


def test_the_checksum_is_crc_16_ccitt_false():
    crc = 0xFFFF
    for byte in b"S 7 0 1500":
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ (0x1021 if crc & 0x8000 else 0)) & 0xFFFF
    assert encode("S", 7, 0, 1500) == b"$S 7 0 1500*%04X\n" % crc


@both
def test_it_announces_itself_and_sends_no_pulse_until_enabled(build):
    talk, channels = Talk(build), 16 if build == "pca9685" else 8
    assert talk.banner == b"ik_som_servos " + encode("B", 0, 1, channels)
    assert talk("V") == [("I", 1, channels)]
    talk("L", 0, 1000, 2000)
    assert talk("S", 0, 1500) == [("N", 2)]
    assert talk("E") == [("A", 1, 0)]
    assert talk.pulses() == {}


@both
def test_limits_are_enforced_and_a_frame_is_taken_whole_or_not_at_all(build):
    talk = Talk(build).drive()
    for pairs in ((7, 500, 0, 2001), (0, 999), (0, 0), (1, 1500), (1, 0), (16, 1500), (256, 1500)):
        assert talk("S", *pairs) == [("N", 3)]
    for limits in ((1, 399, 2000), (1, 500, 2601), (1, 2000, 1000), (0, 1501, 2000), (16, 1000, 2000)):
        assert talk("L", *limits) == [("N", 3)]
    assert talk("S", 0) + talk("Z") + talk("X", 1) == [("N", 1)] * 3
    assert talk.pulses() == {0: 1500, 7: 2600}


@both
def test_it_holds_when_the_host_goes_silent_or_says_so_and_goes_limp_only_when_told(build):
    talk = Talk(build).drive()
    assert talk.pulses(after=1.05) == {0: 1500, 7: 2600}
    assert talk("S", 0, 1600) == [("N", 2)]
    assert talk("Q")[0][:11] == ("A", 0, 0, 1500, 0, 0, 0, 0, 0, 0, 2600)
    assert talk("E") + talk("H") + talk("S", 0, 1600) == [("A", 1, 0), ("A", 0, 0), ("N", 2)]
    assert talk.pulses() == {0: 1500, 7: 2600}
    assert talk("X") == [("A", 0, 0)]
    assert talk.pulses() == {}


@both
def test_damaged_frames_are_ignored_and_the_next_is_understood(build):
    talk, good = Talk(build).drive(), encode("S", 7, 0, 1900)
    flipped = [good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :] for at in range(len(good))]
    dropped = [good[:at] + good[at + 1 :] for at in range(len(good))]
    assert talk.raw(b"".join(flipped + dropped) + b"$" + b"9" * 400) == []
    assert talk.pulses() == {0: 1500, 7: 2600}
    assert talk("S", 0, 1100) == [("A", 1, 2 * len(good) - 2)]
    assert talk.pulses() == {0: 1100, 7: 2600}


@builds("uno")
def test_fuzzed_frames_get_the_same_answers_from_firmware_and_simulation(build):
    rng, real, simulated = random.Random(5), Talk(build), Talk("simulated")
    numbers = (
        0,
        1,
        7,
        8,
        255,
        256,
        399,
        400,
        1000,
        1500,
        2600,
        2601,
        9999,
        10000,
        66536,
        -1,
        "",
        "007",
        "1x",
    )
    kinds = []
    for _ in range(250):
        sound = rng.choice(
            (("L", rng.randrange(2), 400, 2600), ("S", rng.randrange(2), rng.randrange(400, 2601)))
        )
        wild = (rng.choice("SSSLLQHXVZs$"), *rng.choices(numbers, k=rng.choice((0, 0, 1, 2, 3, 4))))
        long = ("S", *[rng.choice((1, 1000))] * rng.randrange(30, 35))
        kind, *rest = rng.choice((sound, wild, wild, long))
        data = (
            encode("E", 1) * rng.getrandbits(1) + rng.randbytes(rng.choice((0, 9))) + encode(kind, 2, *rest)
        )
        answers = real.raw(data)
        assert answers == simulated.raw(data), data
        kinds += [answer[0] for answer in answers]
        assert real("H") == simulated("H")  # The two clocks differ, so keep the watchdog out of it.
    assert min(kinds.count("A"), kinds.count("N")) > 30
    assert real.pulses() == simulated.board.pulses


@builds("uno", "nano", "mega")
def test_eight_pins_resolve_one_microsecond_while_frames_arrive(build):
    talk, widths = Talk(build), [400, 401, 1499, 1500, 1501, 2450, 2599, 2600]
    for channel in range(8):
        talk("L", channel, 400, 2600)
    talk("E")
    for _ in range(20):
        talk("S", *(number for pair in enumerate(widths) for number in pair))
    for channel, width in enumerate(widths):
        pulses = [pulse for pulse in talk.board.log if pulse[0] == channel]
        assert len(pulses) >= 5 and max(abs(pulse[2] - width) for pulse in pulses) < 1
        assert statistics.median(pulse[2] for pulse in pulses) == pytest.approx(width, abs=0.25)
        assert 20_000 <= pulses[1][1] - pulses[0][1] <= 20_500


@builds("simulated", "uno", "mega", "pca9685")
def test_the_real_driver_sets_the_pulses_and_its_restart_does_not_stop_them(build, tmp_path):
    board, wanted = make(build), PARK_PULSES | {0: 1000, 3: 2178}
    with VirtualPort(board, tmp_path / "port", 115200) as port:
        with running(port.path, speed=2.0) as driver:
            driver.enable(at_park=True)
            move = driver.move(to(shoulder_pitch=5, elbow=4))
            wait_until(lambda: move.done)
        wait_until(lambda: board.pulses == pytest.approx(wanted, abs=3))
        seen = []
        port.after_exchange = lambda data, now: seen.append(dict(board.pulses))
        wait_until(lambda: len(seen) > 5)
        with running(port.path) as driver:
            driver.enable()
            wait_until(lambda: len(seen) > 30)
        assert port.resets == 1 and all(pulses.keys() == wanted.keys() for pulses in seen)
        medians = {channel: statistics.median(pulses[channel] for pulses in seen) for channel in wanted}
        assert medians == pytest.approx(wanted, abs=3) == seen[-1]


@builds("simulated", "uno")
def test_an_ordinary_program_resets_the_board_by_opening_and_a_banner_in_mid_run_is_a_fault(build, tmp_path):
    with VirtualPort(make(build), tmp_path / "port", 115200) as port:
        with serial.Serial(str(port.path), 115200, timeout=30) as line:
            assert line.readline().startswith(b"ik_som_servos")
            line.write(encode("L", 1, 0, 400, 2600) + encode("E", 2) + encode("S", 3, 0, 1500))
            wait_until(lambda: port.board.pulses)
        rounds = []
        port.after_exchange = lambda data, now: rounds.append(now)
        wait_until(lambda: len(rounds) > 3)
        with running(port.path) as driver:
            assert port.resets == 2 and port.board.pulses == {}
            driver.enable(at_park=True)
            with port.lock:
                port.board.reset(rounds[-1])
            wait_until(lambda: driver.status.state == State.FAULT)
            assert "power" in driver.status.message


@builds("pca9685")
def test_a_pca9685_keeps_holding_through_a_reset_and_its_own_loss_of_power_is_reported(build):
    talk = Talk(build).drive()
    talk.board.reset(talk.now)
    assert talk.pulses(after=0.4) == {0: 1500, 7: 2600}
    assert talk("Q")[0][3] == pytest.approx(1500, abs=3)
    talk.board.power_pca(False)
    assert talk("Q") == [("N", 4)]
    talk.board.power_pca(True)
    assert talk("S", 0, 1500) == [("B", 1, 16), ("N", 2)]
    assert talk.pulses() == {}
