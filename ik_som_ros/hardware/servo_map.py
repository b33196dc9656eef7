"""Reading and writing the servo map, a YAML file in degrees."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from ik_som_ros.errors import InputError
from ik_som_ros.files import PathLike, atomic_write, read_yaml
from ik_som_ros.hardware.servos import Servo, ServoMap
from ik_som_ros.hardware.wirings import WIRINGS

VERSION = 1
ANGLE_KEYS = {"lower_deg": "lower", "upper_deg": "upper", "park_deg": "park"}
RATE_KEYS = {"max_speed_deg_s": "max_speed", "max_acceleration_deg_s2": "max_acceleration"}
LARGEST = 10_000_000


def read_servo_map(path: PathLike) -> ServoMap:
    """Read and check a servo map. Any fault raises InputError naming the file, joint and key."""
    content = read_yaml(path)
    try:
        return _servo_map(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def write_servo_map(path: PathLike, servo_map: ServoMap) -> None:
    """Replace the file atomically."""
    import yaml

    content = {
        "version": VERSION,
        "controller": servo_map.controller,
        "baud": servo_map.baud,
        "joints": {servo.name: _entry(servo, servo_map.wiring.unit) for servo in servo_map.servos},
    }
    with atomic_write(path) as file:
        yaml.safe_dump(content, file, encoding="utf-8", sort_keys=False, default_flow_style=None)


def _entry(servo: Servo, unit: str) -> dict[str, Any]:
    def tidy(value: float) -> float:
        return round(value) if abs(value - round(value)) < 1e-6 else round(value, 4)

    return {
        "channel": servo.channel,
        "reversed": servo.reversed,
        "known_angles": [
            {"angle_deg": tidy(math.degrees(angle)), unit: tidy(pulse)}
            for angle, pulse in zip(servo.angles, servo.pulses, strict=True)
        ],
        **{key: tidy(math.degrees(getattr(servo, name))) for key, name in (ANGLE_KEYS | RATE_KEYS).items()},
    }


def _servo_map(content: dict[str, Any]) -> ServoMap:
    _check_keys("the top level", content, ("version", "controller", "joints"), ("baud",))
    if _number("version", content["version"]) != VERSION:
        raise InputError(
            f"version {reprlib.repr(content['version'])} is unknown; this release reads {VERSION}"
        )
    controller = content["controller"].lower() if isinstance(content["controller"], str) else ""
    if controller not in WIRINGS:
        raise InputError(
            f"controller {reprlib.repr(content['controller'])} is not one of {', '.join(WIRINGS)}"
        )
    if not isinstance(content["joints"], dict):
        raise InputError("joints must map each joint's name to its servo")
    wiring = WIRINGS[controller]
    baud = _whole("baud", content.get("baud", wiring.baud))
    if baud < 9600:
        raise InputError(f"baud {baud} is too slow to drive an arm; use 9600 or more")
    servos = tuple(_servo(str(name), entry, wiring.unit) for name, entry in content["joints"].items())
    return ServoMap(controller, servos, baud)


def _servo(name: str, entry: Any, unit: str) -> Servo:
    _check_keys(name, entry, ("channel", "known_angles", *ANGLE_KEYS), ("reversed", *RATE_KEYS))
    if not isinstance(entry["known_angles"], list):
        raise InputError(f"{name}: known_angles must be a list of {{angle_deg: ..., {unit}: ...}}")
    known = sorted(_known_angle(f"{name}: known_angles", point, unit) for point in entry["known_angles"])
    servo = Servo(
        name,
        _whole(f"{name}: channel", entry["channel"]),
        tuple(angle for angle, _ in known),
        tuple(pulse for _, pulse in known),
        **{
            field: math.radians(_number(f"{name}: {key}", entry[key]))
            for key, field in (ANGLE_KEYS | RATE_KEYS).items()
            if key in entry
        },
    )
    if entry.get("reversed", servo.reversed) != servo.reversed:
        raise InputError(f"{name}: by its known angles, reversed must be {str(servo.reversed).lower()}")
    return servo


def _known_angle(where: str, point: Any, unit: str) -> tuple[float, float]:
    _check_keys(where, point, ("angle_deg", unit), ())
    angle = _number(f"{where}: angle_deg", point["angle_deg"])
    return math.radians(angle), _number(f"{where}: {unit}", point[unit])


def _check_keys(where: str, entry: Any, required: Collection[str], optional: Collection[str]) -> None:
    if not isinstance(entry, dict):
        raise InputError(f"{where}: expected the keys {', '.join(required)}")
    for key in entry:
        if key not in required and key not in optional:
            raise InputError(
                f"{where}: unknown key {key!r}; the keys are {', '.join((*required, *optional))}"
            )
    for key in required:
        if key not in entry:
            raise InputError(f"{where}: {key} is missing")


def _number(where: str, value: Any) -> float:
    if isinstance(value, str):  # quoted, or such as 1e6, which YAML takes for text
        with suppress(ValueError):
            value = float(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < LARGEST:
        raise InputError(f"{where} must be a number, not {reprlib.repr(value)}")
    return round(float(value), 6)


def _whole(where: str, value: Any) -> int:
    number = _number(where, value)
    if not number.is_integer():
        raise InputError(f"{where} must be a whole number, not {value}")
    return round(number)
