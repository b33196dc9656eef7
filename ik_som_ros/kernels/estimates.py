"""Answers that are not refined."""

from __future__ import annotations

import math

from ik_som_ros.kernels.branches import travel
from ik_som_ros.kernels.clearance import is_clear
from ik_som_ros.kernels.forward import copy_joints
from ik_som_ros.kernels.jit import part
from ik_som_ros.kernels.records import (
    APPROXIMATE,
    DISCONTINUOUS,
    OBSTRUCTED,
    SOLVED,
    UNCONFIRMED,
    UNREACHABLE,
    Record,
    Tables,
)
from ik_som_ros.kernels.refine import (
    evaluate,
)
from ik_som_ros.kernels.search import SMALL_MOVE
from ik_som_ros.kernels.starts import linear_step, node_posture


@part
def estimate(tables: Tables, work: Record, following: bool) -> int:
    """The one linear step alone. With no kinematics nothing can confirm it, and its error is unknown."""
    arm = tables.arm[0]
    distance = linear_step(tables, work)
    if arm.axes:
        return judge(tables, work)
    work.angle_error = 0.0
    work.error = distance if distance > arm.trust else math.nan
    if distance > arm.trust:
        return UNREACHABLE
    if following and travel(arm, work.q, work.seed) > SMALL_MOVE:
        copy_joints(arm, work.seed, work.q)
        return DISCONTINUOUS
    return UNCONFIRMED


@part
def judge(tables: Tables, work: Record) -> int:
    """The outcome of an unrefined ``work.q``. If it touches an obstacle, its node's posture replaces it."""
    arm = tables.arm[0]
    met = evaluate(arm, work)
    if not is_clear(arm, work):
        node_posture(tables, work, work.q)
        evaluate(arm, work)
        return OBSTRUCTED
    return SOLVED if met else APPROXIMATE if work.error <= arm.trust else UNREACHABLE
