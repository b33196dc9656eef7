"""The order in which starts are tried, and what to answer when none meets the goal."""

from __future__ import annotations

import math

import numpy as np

from ik_som_ros.kernels.branches import code_of, confine, spread, travel, wrap_towards
from ik_som_ros.kernels.clearance import is_clear
from ik_som_ros.kernels.forward import copy_joints
from ik_som_ros.kernels.goals import weighted_cost
from ik_som_ros.kernels.jit import inlined, part, spliced
from ik_som_ros.kernels.records import (
    AIM,
    ANY_CODE,
    APPROXIMATE,
    OBSTRUCTED,
    ORIENTATION,
    POSTURES,
    REACH,
    SOLVED,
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
NO_STARTS, FEW_STARTS, ALL_STARTS = np.int64(0), np.int64(64), np.int64(2 * POSTURES)


@inlined
def _keep_if_best(arm: Record, work: Record) -> None:
    cost = weighted_cost(work, ANGLE_WEIGHT * arm.length)
    if cost < work.best_cost or work.best_cost == math.inf:
        work.best_cost = cost
        copy_joints(arm, work.q, work.best)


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
    _keep_if_best(arm, work)
    return False


@spliced
def _draw_towards_seed(arm: Record, work: Record) -> None:
    """A restart leaves spare joints anywhere. Bring them back towards the seed, with the goal still met.

    An aim keeps its outstretched posture, so only joints that make no difference to it go back.
    """
    code, share = code_of(arm, work.q), 0.8
    for turn in range(arm.joints if work.kind == AIM else 4):
        copy_joints(arm, work.q, work.kept)
        if work.kind == AIM:
            work.q[turn] = work.seed[turn]
            met = evaluate(arm, work) and is_clear(arm, work) and code_of(arm, work.q) == code
        else:
            for j in range(arm.joints):
                work.q[j] += share * (work.seed[j] - work.q[j])
            met = attempt(arm, work, code, HASTY)
        if not (met and spread(arm, work.q, work.seed) < spread(arm, work.kept, work.seed)):
            copy_joints(arm, work.kept, work.q)
            share *= 0.5
    evaluate(arm, work)


@part
def restart(tables: Tables, work: Record, code: int, starts: int, longest: float) -> bool:
    """Try the atlas's postures, best first, for an answer within ``longest`` of any seed.

    After the first few, every other start is random.
    """
    arm = tables.arm[0]
    page = open_page(tables, work, code)
    for start in range(starts):
        if start < 16 or (start % 2 and start < 2 * POSTURES - 16):
            next_posture(tables, work, page)
        else:
            random_posture(arm, work)
        if attempt(arm, work, code, HASTY if start < 8 or starts < ALL_STARTS else PATIENT):
            if work.seeded:
                _draw_towards_seed(arm, work)
            if not work.seeded or travel(arm, work.q, work.seed) < longest:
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
    longest = swing + 0.5 * math.pi
    if from_seed(arm, work, own) and travel(arm, work.q, work.seed) < longest:
        return True
    if starts > 0 and restart(tables, work, own, starts, longest):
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
    if arm.fenced or work.best_cost == math.inf:  # the good descents may all have ended in an obstacle
        node_posture(tables, work, work.q)
        evaluate(arm, work)
        _keep_if_best(arm, work)
    if least_gain > 0.0:
        copy_joints(arm, work.best, work.q)
        if attempt(arm, work, work.code, least_gain):
            return True
    copy_joints(arm, work.best, work.q)
    evaluate(arm, work)
    return False


@spliced
def _stays_far(arm: Record, work: Record) -> bool:
    """Whether a point far from every node is still far after a descent from the nearest."""
    kind, work.kind = work.kind, REACH
    far = not attempt(arm, work, ANY_CODE, 1e-4) and work.error > arm.trust
    work.kind = kind
    return far


@part
def search(tables: Tables, work: Record) -> int:
    """Meet the goal from the seed, the atlas or at random. Otherwise leave the nearest clear posture."""
    arm = tables.arm[0]
    begin(work)
    remote = work.kind != AIM and linear_step(tables, work) > arm.trust
    if remote and _stays_far(arm, work):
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
        found = remote and attempt(arm, work, work.code, HASTY)
    if found or restart(tables, work, work.code, ALL_STARTS, math.inf) or _settle(tables, work, THOROUGH):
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
