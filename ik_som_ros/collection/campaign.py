"""Driving the arm from pose to pose until the file holds enough pairs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ik_som_ros.collection.routes import SpreadRoute, TaughtRoute
from ik_som_ros.collection.space import Ranges, Space, read_ranges, safe_space, with_obstacles
from ik_som_ros.errors import IkSomError, InputError
from ik_som_ros.samples.reading import read_joint_values
from ik_som_ros.tables import read_table

if TYPE_CHECKING:
    from ik_som_ros.models.model import Model

MAX_PAIRS = 10_000
MAX_TAUGHT_POSES = 2000
MISSES_AT_FIRST, MISSES_IN_A_ROW = 8, 25
VISITS_PER_PAIR = 4
# A servo that reports its angle may droop this far below its command.
ASTRAY_RAD = 0.15


@dataclass(frozen=True)
class Order:
    """What was asked for, and what is known of the arm. ``limits`` are the driver's, by joint."""

    pairs: int
    limits: Ranges
    calibration: str = ""
    model: Model | None = None
    ranges: Ranges = field(default_factory=dict)
    taught_poses: str = ""


class Arm(Protocol):
    """The arm and its recorder. Any method may raise IkSomError, which ends the campaign."""

    def posture(self, joint_names: tuple[str, ...]) -> np.ndarray:
        """Where these joints are."""

    def recorded(self, joint_names: tuple[str, ...]) -> np.ndarray:
        """These joints in every pair on disk, as (N, n)."""

    def visit(self, joint_names: tuple[str, ...], pose: np.ndarray) -> bool:
        """Move straight to the pose, let it settle, and say whether a pair was kept."""

    def count_blocked(self, poses: int) -> None:
        """Count poses that were skipped for an obstacle."""


def collect(arm: Arm, order: Order) -> None:
    """Return once the file holds ``order.pairs`` pairs. Nothing moves until the whole order is checked."""
    if not 1 <= order.pairs <= MAX_PAIRS:
        raise InputError(f"pairs must be from 1 to {MAX_PAIRS:,}, not {order.pairs}")
    names, route = _plan(arm, order)
    missed = np.empty((0, len(names)))
    had, visits, misses = len(arm.recorded(names)), 0, 0
    while (lacking := order.pairs - len(arm.recorded(names))) > 0:
        here = arm.posture(names)
        for pose in route.poses(here, np.vstack([arm.recorded(names), missed]), lacking):
            if np.abs(arm.posture(names) - here).max() > ASTRAY_RAD:
                raise IkSomError("the arm is not where it was sent; something else moved it, or blocks it")
            here, visits, kept = pose, visits + 1, arm.visit(names, pose)
            if not kept:
                missed = np.vstack([missed, pose])
            misses, have = 0 if kept else misses + 1, len(arm.recorded(names))
            if have >= order.pairs:
                break
            if misses >= (MISSES_IN_A_ROW if have > had else MISSES_AT_FIRST):
                raise IkSomError(f"gave up after {misses} poses in a row without a pair")
            if visits >= VISITS_PER_PAIR * (order.pairs - had) + MISSES_IN_A_ROW:
                raise IkSomError(f"gave up after {visits} poses, because most of them gave no pair")
        arm.count_blocked(route.blocked)
        route.blocked = 0


def _plan(arm: Arm, order: Order) -> tuple[tuple[str, ...], SpreadRoute | TaughtRoute]:
    if not order.taught_poses:
        space = safe_space(order.limits, order.ranges, order.model, order.calibration)
        return space.joint_names, SpreadRoute(space, arm.posture(space.joint_names))
    if order.ranges:
        raise InputError("give ranges or taught_poses, not both")
    space, path = _taught(order)
    return space.joint_names, TaughtRoute(space, arm.posture(space.joint_names), path, order.pairs)


def _taught(order: Order) -> tuple[Space, np.ndarray]:
    """The taught poses. Each needs every driven joint, or it would not be the pose that was taught."""
    checked = with_obstacles(order.model)
    names = checked.joint_names if checked else tuple(order.limits)
    table = read_table(order.taught_poses, names)
    if len(table) > MAX_TAUGHT_POSES:
        raise InputError(f"{order.taught_poses}: over the limit of {MAX_TAUGHT_POSES} taught poses")
    path = read_joint_values(table, names)
    space = safe_space(order.limits, read_ranges(names, path.min(0), path.max(0)), checked, order.calibration)
    return space, np.clip(path, space.lower, space.upper)
