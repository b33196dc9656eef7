"""The order in which starts are tried, and what to answer when none meets the goal."""

from __future__ import annotations

import math

import numpy as np

from ik_som_ros.kernels.branches import code_of, confine, travel, wrap_towards
from ik_som_ros.kernels.clearance import is_clear
from ik_som_ros.kernels.forward import copy_joints
from ik_som_ros.kernels.goals import weighted_cost
from ik_som_ros.kernels.jit import inlined, part, spliced
from ik_som_ros.kernels.records import (
    AIM,
    ANY_CODE,
    APPROXIMATE,
    DISCONTINUOUS,
    OBSTRUCTED,
    ORIENTATION,
    POSTURES,
    REACH,
    SOLVED,
    UNCONFIRMED,
    UNREACHABLE,
    WRONG_CODE,
    Record,
    Tables,
)
from ik_som_ros.kernels.refine import (
    ANGLE_WEIGHT,
    HASTY,
    PATIENT,
    THOROUGH,
    descend_oriented,
    evaluate,
    refine,
)
from ik_som_ros.kernels.starts import draw, linear_step, next_posture, node_posture, open_page, random_posture

SMALL_MOVE = 0.3  # radians: a seed this near its answer may pass through a straight joint
NO_STARTS, FEW_STARTS, ALL_STARTS = np.int64(0), np.int64(12), np.int64(2 * POSTURES)


@part
def attempt(arm: Record, work: Record, code: int, least_gain: float) -> bool:
    """Refine ``work.q`` with the given code. A clear posture that falls short is kept if the best yet."""
    confine(arm, work, code)
    met = refine(arm, work, least_gain)
    if work.seeded and wrap_towards(arm, work.q, work.seed):
        met = evaluate(arm, work)
    if not is_clear(arm, work):
        work.obstructed = work.obstructed or met
        return False
    if met and (code == ANY_CODE or code_of(arm, work.q) == code):
        return True
    cost = weighted_cost(work, ANGLE_WEIGHT * arm.length)
    if cost < work.best_cost:
        work.best_cost = cost
        copy_joints(arm, work.q, work.best)
    return False


@part
def restart(tables: Tables, work: Record, code: int, starts: int) -> bool:
    """Try the atlas's postures, best first. After the first few, every other start is random."""
    arm = tables.arm[0]
    page = open_page(tables, work, code)
    for start in range(starts):
        if start < 16 or (start % 2 and start < 2 * POSTURES - 16):
            next_posture(tables, work, page)
        else:
            random_posture(arm, work)
        if attempt(arm, work, code, HASTY if start < 8 else PATIENT):
            return True
    return False


@part
def from_seed(arm: Record, work: Record, code: int) -> bool:
    """Descend from the seed, then from beside it, since a singular seed has no slope to descend."""
    for nudge in (0.0, 0.05, 0.2):
        for j in range(arm.joints):
            work.q[j] = work.seed[j] + nudge * arm.unit[j] * (2.0 * draw(work) - 1.0)
        if attempt(arm, work, code, PATIENT):
            return True
        if travel(arm, work.q, work.seed) > 2.0 * SMALL_MOVE:
            break
    return False


@part
def on_seed_branch(tables: Tables, work: Record, starts: int) -> bool:
    """Meet the goal near the seed, and with its code unless the move is small or that costs a long swing."""
    arm = tables.arm[0]
    own = code_of(arm, work.seed)
    found = from_seed(arm, work, work.code)
    if work.code != ANY_CODE:
        return found
    swing = travel(arm, work.q, work.seed) if found else math.inf
    if swing <= SMALL_MOVE or (found and code_of(arm, work.q) == own):
        return True
    copy_joints(arm, work.q, work.spare)
    kept = from_seed(arm, work, own) or (starts > 0 and restart(tables, work, own, starts))
    if kept and travel(arm, work.q, work.seed) < swing + 0.5 * math.pi:
        return True
    copy_joints(arm, work.spare, work.q)
    return found and evaluate(arm, work)


@inlined
def begin(work: Record) -> None:
    work.best_cost, work.obstructed, work.random = math.inf, False, 20171


@spliced
def _settle(tables: Tables, work: Record, least_gain: float) -> bool:
    """Polish the best posture. Where that fails too, leave the best clear one in ``work.q``."""
    arm = tables.arm[0]
    if work.best_cost == math.inf:  # every descent ended in an obstacle
        node_posture(tables, work, work.best)
    elif least_gain > 0.0:
        copy_joints(arm, work.best, work.q)
        if attempt(arm, work, work.code, least_gain):
            return True
    copy_joints(arm, work.best, work.q)
    evaluate(arm, work)
    return False


@spliced
def _far_out(tables: Tables, work: Record) -> bool:
    """Whether the point is well away from every node, and still is after descending from the nearest."""
    arm = tables.arm[0]
    if linear_step(tables, work) <= arm.trust:
        return False
    kind, work.kind = work.kind, REACH
    far = not attempt(arm, work, ANY_CODE, 1e-4) and work.error > arm.trust
    work.kind = kind
    return far


@part
def search(tables: Tables, work: Record) -> int:
    """Meet the goal by any start. Otherwise leave the nearest clear posture found."""
    arm = tables.arm[0]
    begin(work)
    if work.kind != AIM and _far_out(tables, work):
        _settle(tables, work, 0.0)
        return UNREACHABLE
    begin(work)
    if work.seeded and work.kind == AIM:  # only a seed that nearly aims already is worth keeping
        copy_joints(arm, work.seed, work.q)
        evaluate(arm, work)
        found = work.angle_error < SMALL_MOVE and on_seed_branch(tables, work, NO_STARTS)
    elif work.seeded:
        found = on_seed_branch(tables, work, FEW_STARTS)
    else:
        found = work.kind == REACH and attempt(arm, work, work.code, HASTY)
    if found or restart(tables, work, work.code, ALL_STARTS) or _settle(tables, work, THOROUGH):
        return SOLVED
    return OBSTRUCTED if work.obstructed else UNREACHABLE


@spliced
def _explain(tables: Tables, work: Record) -> int:
    """Find which demand of a failed goal was one too many, by searching without it."""
    arm = tables.arm[0]
    kind, code, seeded = work.kind, work.code, work.seeded
    copy_joints(arm, work.q, work.nearest)
    work.code, work.seeded, status = ANY_CODE, False, UNREACHABLE
    if code != ANY_CODE and search(tables, work) == SOLVED:
        status = WRONG_CODE
    elif kind != REACH and kind != AIM:
        work.kind = REACH
        status = search(tables, work)
        status = ORIENTATION if status == SOLVED else status
    work.kind, work.code, work.seeded = kind, code, seeded
    copy_joints(arm, work.nearest, work.q)
    evaluate(arm, work)
    return status


@spliced
def _favour_position(arm: Record, work: Record) -> None:
    """Best effort: from the nearest compromise, give up orientation until the position is met."""
    copy_joints(arm, work.q, work.nearest)
    confine(arm, work, work.code)
    for share in (0.1, 0.01, 0.001):
        work.weight = share * ANGLE_WEIGHT * arm.length
        descend_oriented(arm, work, 1e-4)
    if not is_clear(arm, work):
        copy_joints(arm, work.nearest, work.q)
        evaluate(arm, work)


@spliced
def solve(tables: Tables, work: Record) -> int:
    """The outcome of the request in ``work``, whose ``q`` and errors are then the answer."""
    status = search(tables, work)
    if status == SOLVED:
        return status
    if status == UNREACHABLE and (work.kind != REACH or work.code != ANY_CODE):
        status = _explain(tables, work)
    if work.best_effort and status != WRONG_CODE and status != OBSTRUCTED:
        if status == ORIENTATION:
            _favour_position(tables.arm[0], work)
        return APPROXIMATE
    return status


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


@part
def estimate(tables: Tables, work: Record, following: bool) -> int:
    """The one linear step alone. With no kinematics nothing can confirm it, and its error is unknown."""
    arm = tables.arm[0]
    distance = linear_step(tables, work)
    if arm.axes:
        return judge(arm, work)
    work.angle_error = 0.0
    work.error = distance if distance > arm.trust else math.nan
    if distance > arm.trust:
        return UNREACHABLE
    if following and travel(arm, work.q, work.seed) > SMALL_MOVE:
        copy_joints(arm, work.seed, work.q)
        return DISCONTINUOUS
    return UNCONFIRMED


@inlined
def judge(arm: Record, work: Record) -> int:
    """The outcome of an unrefined ``work.q``."""
    met = evaluate(arm, work)
    if not is_clear(arm, work):
        return OBSTRUCTED
    return SOLVED if met else APPROXIMATE if work.error <= arm.trust else UNREACHABLE
