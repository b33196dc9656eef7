"""Moving on from a seed with no flip."""

from __future__ import annotations

import math

from ik_som_ros.kernels.branches import travel
from ik_som_ros.kernels.forward import copy_joints
from ik_som_ros.kernels.goals import weighted_cost
from ik_som_ros.kernels.jit import inlined, part, spliced
from ik_som_ros.kernels.records import (
    DISCONTINUOUS,
    SOLVED,
    Record,
    Tables,
)
from ik_som_ros.kernels.refine import (
    evaluate,
)
from ik_som_ros.kernels.search import NO_STARTS, begin, on_seed_branch, search


@inlined
def continuous_travel(distance: float) -> float:
    """The joint travel beyond which a move to a goal ``distance`` away counts as a flip.

    The distance is in arm lengths and radians. Next to a singularity, joints move with its square root.
    """
    return 0.05 + 4.0 * math.sqrt(distance)


@part
def follow(tables: Tables, work: Record) -> bool:
    """Meet the goal by moving on from the seed, with no restart and no flip."""
    arm = tables.arm[0]
    begin(work)
    if not on_seed_branch(tables, work, NO_STARTS):
        return False
    swing = travel(arm, work.q, work.seed)
    if swing <= continuous_travel(0.0):
        return True
    copy_joints(arm, work.q, work.spare)
    copy_joints(arm, work.seed, work.q)
    evaluate(arm, work)
    distance = math.sqrt(weighted_cost(work, arm.length)) / arm.length
    copy_joints(arm, work.spare, work.q)
    return evaluate(arm, work) and swing <= continuous_travel(distance)


@spliced
def lost(tables: Tables, work: Record) -> int:
    """Why ``follow`` failed. The answer is to stay at the seed."""
    arm = tables.arm[0]
    status = search(tables, work)
    copy_joints(arm, work.seed, work.q)
    evaluate(arm, work)
    return DISCONTINUOUS if status == SOLVED else status
