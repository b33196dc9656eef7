"""EAIK: every branch of a full pose in closed form, for the arms that it can decompose.

Only its calls are timed. Checking its branches against the limits, in Python, would cost more than they do.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import tau
from typing import Any

import numpy as np
from eaik.pybindings.EAIK import Robot

from benchmarks.arms import Arm
from benchmarks.racing import Contender
from ik_som_ros.kernels.records import Array

LOCKED_ANGLES = 64


def variants(arm: Arm, kind: str) -> Iterator[Contender]:
    joints = len(arm.middle)
    if kind != "pose":
        return
    if joints == 7:
        yield from (
            _redundant(arm, j) for j in range(joints) if _robot(arm, [(j, 0.3)]).has_known_decomposition()
        )
    elif joints < 7 and _decomposes(robot := _robot(arm, []), arm):
        limits = arm.limits
        yield Contender("EAIK", _poses, robot.calculate_IK, lambda answer: _branch(answer, *limits))


def _decomposes(robot: Robot, arm: Arm) -> bool:
    """For some arms it claims a decomposition, and then gives no branch."""
    return robot.has_known_decomposition() and robot.calculate_IK(arm.poses(arm.postures(1, 0))[0]).Q.size > 0


def _poses(problems: Any) -> list[Array]:
    return [np.asfortranarray(pose) for pose in problems.matrices]


def _robot(arm: Arm, locked: list[tuple[int, float]]) -> Robot:
    frames = arm.chain.frames(np.zeros(len(arm.middle)))
    offsets = np.diff(frames[:, :3, 3], axis=0, prepend=np.zeros((1, 3)))
    return Robot(frames[:-1, :3, 2].T, offsets.T, frames[-1, :3, :3], locked, True)


def _branch(answer: Any, lower: Array, upper: Array, exact: bool = False) -> Array | float:
    """A branch within the limits, an exact one if there is any, or NaN."""
    branches = lower + (np.reshape(answer.Q, (-1, len(lower))) - lower) % tau
    inside = np.flatnonzero((branches <= upper).all(axis=1) & ~(answer.is_LS & exact))
    return branches[min(inside, key=answer.is_LS.__getitem__)] if len(inside) else np.nan


def _redundant(arm: Arm, locked: int) -> Contender:
    """Lock one joint at angle after angle, until a branch lies within the limits."""
    shares = (0.5 + 0.618034 * np.arange(LOCKED_ANGLES)) % 1
    lower, upper = arm.limits
    angles = lower[locked] + shares * (upper - lower)[locked]
    solvers = [_robot(arm, [(locked, angle)]).calculate_IK for angle in angles]

    def with_tries(pose: Array) -> tuple[Array, list[Any]]:
        for count, ik in enumerate(solvers, 1):
            if not np.isnan(_branch(ik(pose), lower, upper, exact=True)).any():
                return pose, solvers[:count]
        return pose, solvers

    def solve(goal: tuple[Array, list[Any]]) -> Any:
        for ik in goal[1]:
            answer = ik(goal[0])
        return answer

    return Contender(
        "EAIK",
        lambda problems: list(map(with_tries, _poses(problems))),
        solve,
        lambda answer: _branch(answer, lower, upper),
    )
