"""The kernels that ``Solver`` calls. They check every number before it reaches the search."""

from __future__ import annotations

import math

from ik_som_ros.kernels.branches import code_of, release
from ik_som_ros.kernels.clearance import is_clear
from ik_som_ros.kernels.estimates import estimate, judge
from ik_som_ros.kernels.following import follow, lost
from ik_som_ros.kernels.forward import copy_joints
from ik_som_ros.kernels.jit import inlined, kernel, long_kernel, part, scratch, spliced
from ik_som_ros.kernels.network import predict
from ik_som_ros.kernels.records import (
    ALONG,
    ANY_CODE,
    BAD_ORIENTATION,
    BAD_POINT,
    BAD_SEED,
    BAD_TOLERANCE,
    MAX_ANGLE,
    MAX_COORDINATE,
    POSE,
    REACH,
    SOLVED,
    WORK,
    Array,
    Record,
    Tables,
)
from ik_som_ros.kernels.refine import HASTY, PATIENT, descend_position, evaluate
from ik_som_ros.kernels.search import attempt, begin, solve
from ik_som_ros.kernels.starts import linear_step, next_posture, open_page, random_posture
from ik_som_ros.kernels.vectors import Vector, clamp, store

SEED_SLACK = 0.5  # radians past a limit that a measured posture may be
QUATERNION_SLACK = 0.02  # from unit length; two decimals stay within it
PATH_STARTS = 96

# The options of a request, as bits beside its kind.
KIND, SEEDED, FOLLOW, BEST_EFFORT, RAW = 3, 4, 8, 16, 32


@inlined
def _set_options(work: Record, options: int, code: int, tolerance: float, angle_tolerance: float) -> None:
    work.kind, work.code = options & KIND, code
    work.seeded, work.best_effort = options & SEEDED != 0, options & BEST_EFFORT != 0
    work.tolerance, work.angle_tolerance, work.weight = tolerance, angle_tolerance, 1.0


@inlined
def _set_goal(work: Record, point: Vector, turn: Vector, w: float) -> int:
    """Store the goal, normalised. Returns SOLVED, or what is wrong with the request."""
    if not abs(point[0]) + abs(point[1]) + abs(point[2]) <= MAX_COORDINATE:
        return BAD_POINT
    if not (0.0 < work.tolerance < math.inf and 0.0 < work.angle_tolerance < math.inf):
        return BAD_TOLERANCE
    store(work.point, 0, point)
    if work.kind == POSE or work.kind == ALONG:
        length = math.sqrt(turn[0] ** 2 + turn[1] ** 2 + turn[2] ** 2 + w**2)
        if not (abs(length - 1.0) <= QUATERNION_SLACK if work.kind == POSE else 1e-9 < length < math.inf):
            return BAD_ORIENTATION
        store(work.orientation, 0, (turn[0] / length, turn[1] / length, turn[2] / length))
        work.orientation[3] = w / length
    return SOLVED


@inlined
def _set_row(work: Record, goal: Array) -> int:
    """A row of x, y, z, then nothing, a direction or a quaternion."""
    turn = (goal[3], goal[4], goal[5]) if len(goal) > 3 else (0.0, 0.0, 0.0)
    return _set_goal(work, (goal[0], goal[1], goal[2]), turn, goal[6] if len(goal) > 6 else 0.0)


@inlined
def _set_seed(arm: Record, work: Record, seed: Array) -> bool:
    for j in range(arm.joints):
        work.seed[j] = clamp(seed[j], arm.lower[j], arm.upper[j])
        if not (abs(seed[j] - work.seed[j]) <= SEED_SLACK * arm.unit[j] and abs(seed[j]) <= MAX_ANGLE):
            return False
    return True


@inlined
def _seed_from_network(tables: Tables, work: Record) -> None:
    """Without a code, the lattice supplies one that reaches the target."""
    arm, code = tables.arm[0], work.code
    if code == ANY_CODE:
        linear_step(tables, work)
        code = code_of(arm, work.q)
    predict(arm.network, tables.weights, work.point, code, work.seed)
    for j in range(arm.joints):
        work.seed[j] = clamp(work.seed[j], arm.lower[j], arm.upper[j])
    work.seeded = True


@part
def _dispatch(tables: Tables, work: Record, options: int, seed: Array) -> int:
    arm = tables.arm[0]
    if options & SEEDED:
        if not _set_seed(arm, work, seed):
            return BAD_SEED
    elif work.kind == REACH and arm.network.joints:
        _seed_from_network(tables, work)
    if arm.axes == 0 or (options & RAW and not work.seeded):
        status = estimate(tables, work, options & FOLLOW != 0)
    elif options & RAW:
        copy_joints(arm, work.seed, work.q)
        status = judge(tables, work)
    elif options & FOLLOW:
        status = SOLVED if follow(tables, work) else lost(tables, work)
    else:
        status = solve(tables, work)
    return status


@inlined
def _met_from_lattice(tables: Tables, work: Record) -> bool:
    """Nearly every plain reach ends with one descent from the lattice's linear step, and needs no search."""
    arm = tables.arm[0]
    if arm.axes == 0 or arm.network.joints or linear_step(tables, work) > arm.trust:
        return False
    release(arm, work)
    return descend_position(arm, work, HASTY) and is_clear(arm, work)


@inlined
def _answer(tables: Tables, work: Record, options: int, joints: Array) -> int:
    """``joints`` holds any seed on entry, and the answer on return."""
    met = options & ~BEST_EFFORT == REACH and work.code == ANY_CODE and _met_from_lattice(tables, work)
    status = SOLVED if met else _dispatch(tables, work, options, joints)
    if status != BAD_SEED:
        copy_joints(tables.arm[0], work.q, joints)
    return status


@kernel
def reach_plainly(tables: Tables, joints: Array, x: float, y: float, z: float, tolerance: float) -> float:
    """The error of a reach that needs no search. Negative for any other, which ``solve_one`` then answers.

    The call costs as much as the solve, so this one takes and returns as little as it can.
    """
    work = scratch(WORK)
    _set_options(work, REACH, ANY_CODE, tolerance, 1.0)
    if _set_goal(work, (x, y, z), (0.0, 0.0, 0.0), 0.0) != SOLVED or not _met_from_lattice(tables, work):
        return -1.0
    copy_joints(tables.arm[0], work.q, joints)
    return work.error


@kernel
def solve_one(
    tables: Tables,
    joints: Array,
    options: int,
    x: float,
    y: float,
    z: float,
    tolerance: float,
    turn: tuple[float, float, float, float, float] | None,
) -> tuple[int, float, float]:
    """Returns the outcome and both errors.

    ``turn`` is a direction and 0, or a quaternion, and then the angle tolerance. A reach has none.
    """
    work = scratch(WORK)
    a, b, c, w, angle_tolerance = (0.0, 0.0, 0.0, 0.0, 1.0)
    if turn is not None:
        a, b, c, w, angle_tolerance = turn
    _set_options(work, options, ANY_CODE, tolerance, angle_tolerance)
    status = _set_goal(work, (x, y, z), (a, b, c), w)
    if status == SOLVED:
        status = _answer(tables, work, options, joints)
    return status, work.error, work.angle_error


@inlined
def _report(work: Record, status: int, outcome: Array) -> None:
    outcome[0], outcome[1], outcome[2] = status, work.error, work.angle_error


@spliced
def _trace(tables: Tables, work: Record, goals: Array, joints: Array, outcomes: Array) -> int:
    """Follow on from ``work.q``, which meets the first goal. Returns how many goals were met."""
    arm = tables.arm[0]
    work.seeded = True
    for i in range(len(goals)):
        if i > 0:
            copy_joints(arm, work.q, work.seed)
            _set_row(work, goals[i])
            if not follow(tables, work):
                return i
        copy_joints(arm, work.q, joints[i])
        _report(work, SOLVED, outcomes[i])
    return len(goals)


@spliced
def _find_path(
    tables: Tables, work: Record, options: int, goals: Array, joints: Array, outcomes: Array
) -> int:
    """Try branches, nearest the seed first, until one lasts. Returns the most goals that one met."""
    arm = tables.arm[0]
    _set_row(work, goals[0])
    status = _answer(tables, work, options, joints[0])
    if status != SOLVED:
        _report(work, status, outcomes[0])
        return 0
    copy_joints(arm, work.seed, work.first_seed)
    longest, random = 0, 1
    for start in range(-1, 0 if options & FOLLOW else PATH_STARTS):
        if start >= 0:
            _set_row(work, goals[0])
            copy_joints(arm, work.first_seed, work.seed)
            work.seeded = options & SEEDED != 0
            begin(work)
            page = open_page(tables, work, work.code)
            for _ in range(start // 2 + 1):
                next_posture(tables, work, page)
            if start % 2:
                work.random = random
                random_posture(arm, work)
                random = work.random
            if not attempt(arm, work, work.code, PATIENT):
                continue
        met = _trace(tables, work, goals, joints, outcomes)
        if met == len(goals):
            return met
        if met > longest:
            longest = met
            copy_joints(arm, joints[0], work.first_posture)
    _set_row(work, goals[0])
    copy_joints(arm, work.first_posture, work.q)
    evaluate(arm, work)
    met = _trace(tables, work, goals, joints, outcomes)
    if met < len(goals):
        _report(work, lost(tables, work), outcomes[met])
        copy_joints(arm, work.q, joints[met])
    return met


@long_kernel
def solve_rows(
    tables: Tables,
    goals: Array,
    joints: Array,
    outcomes: Array,
    options: int,
    code: int,
    tolerance: float,
    angle_tolerance: float,
    as_path: bool,
) -> int:
    """Solve each row alone, or all as one path. Returns the row at which bad input or a break stopped it."""
    work = scratch(WORK)
    _set_options(work, options, code, tolerance, angle_tolerance)
    for i in range(len(goals)):
        status = _set_row(work, goals[i])
        if status == SOLVED and not as_path:
            status = _answer(tables, work, options, joints[i])
        _report(work, status, outcomes[i])
        if status >= BAD_POINT:
            return i
    return _find_path(tables, work, options, goals, joints, outcomes) if as_path else len(goals)
