"""A simulated board wired to simulated servos by a servo map."""

from __future__ import annotations

import numpy as np

from ik_som_ros.errors import InputError
from ik_som_ros.hardware.servos import ServoMap
from ik_som_ros.simulation.boards.feetech import FeetechBus
from ik_som_ros.simulation.boards.interface import Board
from ik_som_ros.simulation.boards.maestro import MaestroBoard
from ik_som_ros.simulation.boards.sketch import SketchBoard
from ik_som_ros.simulation.boards.ssc32 import Ssc32Board
from ik_som_ros.simulation.printed_arm import PrintedArm


def board_for(servo_map: ServoMap) -> Board:
    """The smallest board of the map's kind that has its channels, with the arm limp at park."""
    needed = max(servo_map.channels) + 1
    if servo_map.controller == "feetech":
        return FeetechBus({servo.channel: servo.pulse(servo.park) for servo in servo_map.servos})
    if servo_map.controller == "maestro":
        return MaestroBoard(6 if needed <= 6 else 24)
    return Ssc32Board() if servo_map.controller == "ssc32" else SketchBoard(8 if needed <= 8 else 16)


class Rig:
    """A limp joint falls to park. A servo outside the arm's chain, such as a gripper's, follows at once."""

    def __init__(self, servo_map: ServoMap, arm: PrintedArm | None = None) -> None:
        self.board, self.arm, self._servos = board_for(servo_map), arm, servo_map.servos
        self.angles = servo_map.park
        self._places = []
        if arm:
            if absent := [name for name in arm.joint_names if name not in servo_map.joint_names]:
                raise InputError(
                    f"the servo map has no joint {absent[0]}, only {', '.join(servo_map.joint_names)}; "
                    "give this arm's own map (servo_map:= in ROS)"
                )
            self._places = [servo_map.joint_names.index(name) for name in arm.joint_names]
            arm.place(self.angles[self._places])

    def step(self, seconds: float) -> None:
        pulses = self.board.pulses
        angles = np.array(
            [s.angle(pulses[s.channel]) if s.channel in pulses else s.park for s in self._servos]
        )
        if self.arm:
            self.arm.step(angles[self._places], seconds)
            angles[self._places] = self.arm.shafts
        self.angles = angles
        self.board.sense({s.channel: s.pulse(angle) for s, angle in zip(self._servos, angles, strict=True)})
