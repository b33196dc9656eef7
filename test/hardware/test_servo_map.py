import math
import random
from contextlib import suppress
from pathlib import Path

import pytest
from workbench import MAPS

from ik_som_ros.errors import InputError
from ik_som_ros.hardware.servo_map import read_servo_map, write_servo_map
from ik_som_ros.kinematics.urdf import read_chain

VERSION_1 = Path(__file__).parents[1] / "data" / "servo_map_v1.yaml"


def edited(tmp_path, old, new):
    assert old in VERSION_1.read_text()
    (tmp_path / "map.yaml").write_text(VERSION_1.read_text().replace(old, new))
    return read_servo_map(tmp_path / "map.yaml")


def test_version_1_opens_and_interpolates_between_and_beyond_its_known_angles():
    servo_map = read_servo_map(VERSION_1)
    (servo,) = servo_map.servos
    for degrees, pulse in ((-10, 2300), (20, 2000), (45, 1750), (60, 1570), (100, 1090)):
        assert servo.pulse(math.radians(degrees)) == pytest.approx(pulse)
        assert math.degrees(servo.angle(pulse)) == pytest.approx(degrees)
    assert servo.pulse_limits == (1090, 2300) and servo.max_speed == pytest.approx(math.pi / 6)
    assert servo_map.fingerprint == "cal-328e9cd3fb"  # Recorded pairs and learned models carry it.


@pytest.mark.parametrize("kind", MAPS)
def test_writing_and_reading_changes_nothing(tmp_path, kind):
    write_servo_map(tmp_path / "map.yaml", MAPS[kind])
    assert read_servo_map(tmp_path / "map.yaml") == MAPS[kind]


def test_the_fingerprint_follows_the_calibration_and_nothing_else(tmp_path):
    original = read_servo_map(VERSION_1).fingerprint
    assert edited(tmp_path, "1750", "1751").fingerprint != original
    for old, new in (
        ("upper_deg: 100", "upper_deg: 95"),
        ("channel: 3", "channel: '4'"),
        ("arduino", "Maestro"),
    ):
        assert edited(tmp_path, old, new).fingerprint == original


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 1", "version: 2", "version 2 is unknown"),
        ("arduino", "lego", "not one of arduino, maestro"),
        ("arduino", "feetech", "unknown key 'pulse_us'; the keys are angle_deg, count"),
        ("upper_deg", "upper", "elbow: unknown key 'upper'"),
        ("upper_deg: 100", "upper_deg: .nan", "elbow: upper_deg must be a number"),
        ("upper_deg: 100", "upper_deg: 170", "pulse_us 250, outside 400 to 2600"),
        ("upper_deg: 100", "upper_deg: -20", "lower limit must be below"),
        ("park_deg: 0", "park_deg: 101", "park"),
        ("1750", "2300", "only rise or only fall"),
        ("angle_deg: 45", "angle_deg: 0", "different known angles"),
        (
            "45, pulse_us: 1750}\n    - {angle_deg: 90",
            "0.78, pulse_us: 1750}\n    - {angle_deg: 1.57",
            "not radians",
        ),
        ("reversed: true", "reversed: false", "reversed must be true"),
        ("channel: 3", "channel: 16", "outside 0 to 15"),
        ("channel: 3", "channel: 1.5", "whole number"),
        ("max_speed_deg_s: 30", "max_speed_deg_s: 0", "above zero"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        edited(tmp_path, old, new)


def test_a_fuzzed_map_is_refused_or_safe(tmp_path):
    rng, text, accepted = random.Random(0), VERSION_1.read_text(), 0
    junk = [
        "",
        "-",
        "[]",
        "{}",
        "[1]",
        "~",
        ".inf",
        "nan",
        "1e400",
        "9" * 400,
        "0",
        "7",
        "true",
        "*a",
        "&a",
        ": ",
        "\n",
    ]
    junk += ["2001-13-45", "2001-01-01", "!!binary aa==", "!!set {a}", "1e-320", "\0", "é"]
    for _ in range(500):
        words = text.replace("\n", " \n").replace(",", " ,").replace("}", " }").split(" ")
        words[rng.choice([at for at, word in enumerate(words) if word.strip()])] = rng.choice(junk)
        (tmp_path / "map.yaml").write_text(" ".join(words))
        with suppress(InputError):
            for servo in read_servo_map(tmp_path / "map.yaml").servos:
                assert (
                    400
                    <= servo.pulse_limits[0]
                    <= round(servo.pulse(servo.park))
                    <= servo.pulse_limits[1]
                    <= 2600
                )
                accepted += 1
    assert 0 < accepted < 250


def test_the_so101_example_covers_its_makers_urdf(shared):
    chain = read_chain(shared / "robots" / "so101.urdf", tip="gripper_frame_link")
    assert MAPS["feetech"].joint_names[:5] == chain.joint_names
    assert MAPS["feetech"].lower[:5] == pytest.approx(chain.lower, abs=2e-4)
    assert MAPS["feetech"].upper[:5] == pytest.approx(chain.upper, abs=2e-4)
