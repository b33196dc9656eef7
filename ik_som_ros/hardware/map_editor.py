"""A servo map that is being calibrated joint by joint, and is whole on disk after each."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from ik_som_ros.errors import InputError
from ik_som_ros.files import PathLike
from ik_som_ros.hardware.servo_map import read_servo_map, write_servo_map
from ik_som_ros.hardware.servos import Servo, ServoMap
from ik_som_ros.hardware.wirings import WIRINGS


class MapEditor:
    """Opens the map at ``path``, or begins one. An existing map keeps its controller and its other joints."""

    def __init__(self, path: PathLike, controller: str | None, baud: int | None) -> None:
        self.path = Path(path).expanduser()
        if not os.access(self.path.resolve().parent, os.W_OK):
            raise InputError(f"cannot write in the folder of {self.path}")
        existing = read_servo_map(self.path) if self.path.exists() else None
        if existing and controller not in (None, existing.controller):
            raise InputError(f"{self.path} is for the controller {existing.controller}; write a new file")
        self.controller = existing.controller if existing else controller or "arduino"
        self.wiring = WIRINGS[self.controller]
        self.baud = baud or (existing.baud if existing else self.wiring.baud)
        self.servos = {servo.name: servo for servo in existing.servos} if existing else {}

    def first_pulse(self, name: str) -> int:
        """A joint's old park pulse, or the middle of the range."""
        if old := self.servos.get(name):
            return round(old.pulse(old.park))
        return (self.wiring.lowest + self.wiring.highest) // 2

    def save(self, servo: Servo) -> None:
        if old := self.servos.get(servo.name):
            servo = replace(servo, max_speed=old.max_speed, max_acceleration=old.max_acceleration)
        servos = self.servos | {servo.name: servo}
        write_servo_map(self.path, ServoMap(self.controller, tuple(servos.values()), self.baud))
        self.servos = servos
