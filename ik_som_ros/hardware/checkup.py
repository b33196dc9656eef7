"""What ``ik-som doctor`` looks at. Nothing here moves a servo."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ik_som_ros.errors import HardwareError
from ik_som_ros.hardware import ports, takeover
from ik_som_ros.hardware.connection import Connector
from ik_som_ros.hardware.controllers.interface import Reading
from ik_som_ros.hardware.controllers.maestro import FACTORY_RANGE, RANGE_ADVICE
from ik_som_ros.hardware.servos import ROUNDING, ServoMap
from ik_som_ros.hardware.wirings import WIRINGS

if TYPE_CHECKING:
    from ik_som_ros.models.model import Model

OK, NOTE, FAULT = "ok", "note", "FAULT"
_USUAL_JOINTS = 5


@dataclass(frozen=True)
class Finding:
    level: str
    text: str


def check_ports(port: str | None, kind: str | None, servo_map: ServoMap | None) -> Iterator[Finding]:
    """List the USB ports, and shake hands with the one that is named, or the only one."""
    found = ports.usb_ports()
    yield from (Finding(OK, f"found {name} ({description})") for name, description in found.items())
    names = list(found)
    if port:
        yield from check_controller(port, kind, servo_map)
    elif len(names) == 1 or (len(names) == 2 and all(map(ports.is_maestro, names))):
        yield from check_controller(names[0], kind, servo_map)
    elif names:
        # Opening somebody else's Arduino would reset it.
        yield Finding(
            FAULT, "there are several ports, so none was opened. Name the controller's with --port."
        )
    else:
        yield Finding(FAULT, f"no USB serial port was found. {ports.PLUG_ADVICE}")


def check_controller(port: str, kind: str | None, servo_map: ServoMap | None) -> Iterator[Finding]:
    """Speaks one protocol only, since another's bytes can make a controller drop the arm."""
    if servo_map:
        connect = Connector(port, servo_map.controller, servo_map.baud, servo_map.channels)
    else:
        kind = kind or ("maestro" if ports.is_maestro(port) else "arduino")
        connect = Connector(port, kind, WIRINGS[kind].baud, WIRINGS[kind].channels[:_USUAL_JOINTS])
    try:
        controller, description = connect()
        with closing(controller.link.wire):
            yield Finding(OK, description)
            reading = controller.read()
            yield _posture(reading, controller.channels)
            if controller.link.errors:
                yield Finding(
                    NOTE, "a reply was lost or late. If that goes on, try a shorter, shielded cable."
                )
        if servo_map:
            takeover.starting_angles(reading, servo_map, at_park=True)
        elif reading.trouble:
            raise HardwareError(reading.trouble)
    except HardwareError as error:
        yield Finding(FAULT, str(error))


def _posture(reading: Reading, channels: Sequence[int]) -> Finding:
    def state(channel: int) -> str:
        if channel in reading.held:
            return f"{channel} holds {reading.held[channel]}"
        return f"{channel} is limp" + (f" at {reading.measured[channel]}" if reading.measured else "")

    return Finding(OK, f"channel {', '.join(map(state, channels))}")


def check_servo_map(servo_map: ServoMap, model: Model | None) -> Iterator[Finding]:
    yield Finding(OK, f"the servo map has {', '.join(servo_map.joint_names)} ({servo_map.fingerprint})")
    pulses = [pulse for servo in servo_map.servos for pulse in servo.pulse_limits]
    if (
        servo_map.controller == "maestro"
        and not FACTORY_RANGE[0] <= min(pulses) <= max(pulses) <= FACTORY_RANGE[1]
    ):
        yield Finding(
            NOTE, f"it needs {min(pulses)} to {max(pulses)} µs, which cannot be checked. {RANGE_ADVICE}"
        )
    if model:
        faults = [Finding(FAULT, text) for text in _disagreements(servo_map, model)]
        yield from faults or [Finding(OK, "the servo map agrees with the model")]


def _disagreements(servo_map: ServoMap, model: Model) -> Iterator[str]:
    servos = dict(zip(servo_map.joint_names, servo_map.servos, strict=True))
    for name, lower, upper in zip(model.joint_names, model.lower, model.upper, strict=True):
        servo = servos.get(name)
        if servo is None:
            yield (
                f"the model's joint {name} is not in the servo map. Correct the name there, or add "
                f"the joint with `ik-som calibrate-servos --joint {name}`."
            )
        elif lower < servo.lower - ROUNDING or upper > servo.upper + ROUNDING:
            yield (
                f"the model moves {name} from {_degrees(lower, upper)}, but the servo map allows "
                f"{_degrees(servo.lower, servo.upper)}, so the driver would refuse some answers. "
                "Train again with --servo-map."
            )
    if model.learned and model.learned.calibration not in ("", servo_map.fingerprint):
        yield (
            f"the model was learned under the servo calibration {model.learned.calibration}, and this is "
            f"{servo_map.fingerprint}. Use the old servo map, or collect pairs and train again."
        )


def _degrees(lower: float, upper: float) -> str:
    return f"{math.degrees(lower):.1f}° to {math.degrees(upper):.1f}°"
