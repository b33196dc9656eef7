"""The one refiner: Levenberg-Marquardt within joint limits, for every kind of goal."""

from __future__ import annotations

import math

from ik_som_ros.kernels.forward import copy_joints, forward
from ik_som_ros.kernels.goals import is_met, linearise, measure, weighted_cost
from ik_som_ros.kernels.jit import inlined, part, scratch, spliced
from ik_som_ros.kernels.records import AIM, REACH, SYSTEM, Record
from ik_som_ros.kernels.vectors import clamp

# Damping is DAMPING × error², which bounds a step to 1 / (2 √DAMPING) radians and vanishes at a solution.
DAMPING = 0.15
ANGLE_WEIGHT = 0.3  # a radian counts as this share of the arm's length
MAX_PASSES = 200

# A start is given up when a step gains less than this share of the squared error.
HASTY, PATIENT, THOROUGH = 0.2, 1e-2, 1e-7


@inlined
def _solve_step(arm: Record, work: Record, rows: int, damping: float) -> None:
    """step = Jᵀ (J Jᵀ + damping)⁻¹ wanted, over the free joints, by an LDLᵀ factorisation."""
    system = scratch(SYSTEM)
    a, y = system.matrix, system.vector
    for r in range(rows):
        y[r] = work.wanted[r]
        for c in range(rows):
            a[r, c] = damping if r == c else 0.0
    for j in range(arm.joints):
        if work.free[j]:
            for r in range(rows):
                for c in range(rows):  # whole rows, so that it unrolls; the compiler drops the unread half
                    a[r, c] += work.jacobian[j, r] * work.jacobian[j, c]
    for k in range(rows):
        a[k, k] = 1.0 / a[k, k]
        for r in range(k + 1, rows):
            factor = a[k, r] * a[k, k]
            y[r] -= factor * y[k]
            for c in range(r, rows):
                a[r, c] -= factor * a[k, c]
    for back in range(rows):
        k = rows - 1 - back
        for c in range(k + 1, rows):
            y[k] -= a[k, c] * y[c]
        y[k] *= a[k, k]
    for j in range(arm.joints):
        step = 0.0
        for r in range(rows):
            step += work.jacobian[j, r] * y[r]
        work.step[j] = step if work.free[j] else 0.0


@inlined
def _pushes_on_limit(work: Record, j: int, push: float) -> bool:
    return (
        work.previous[j] >= work.upper[j] if push > 0.0 else push < 0.0 and work.previous[j] <= work.lower[j]
    )


@inlined
def _take_step(arm: Record, work: Record, rows: int, damping: float) -> None:
    """Step from ``work.previous``, leaving out joints that the gradient or the step holds at a limit."""
    for j in range(arm.joints):
        work.free[j] = True
        if not work.lower[j] < work.previous[j] < work.upper[j]:
            gradient = 0.0
            for r in range(rows):
                gradient += work.jacobian[j, r] * work.wanted[r]
            work.free[j] = not _pushes_on_limit(work, j, gradient)
    again = True
    while again:
        _solve_step(arm, work, rows, damping)
        again = False
        for j in range(arm.joints):
            q = work.previous[j] + arm.unit[j] * work.step[j]
            work.q[j] = clamp(q, work.lower[j], work.upper[j])
            if work.q[j] != q and _pushes_on_limit(work, j, work.step[j]):
                work.free[j], again = False, True


@inlined
def _descend(arm: Record, work: Record, rows: int, least_gain: float) -> bool:
    accepted, boost, stalls = math.inf, DAMPING, 0
    floor = 1e-13 * arm.length**2
    for passes in range(MAX_PASSES, -1, -1):
        forward(arm, work)
        cost = measure(arm, work, rows)
        if is_met(work):
            return True
        if cost < accepted:
            stalls = stalls + 1 if cost > accepted * (1.0 - least_gain) else 0
            if stalls >= 2 or passes <= 1:
                return False
            accepted, boost = cost, max(0.3 * boost, DAMPING)
            copy_joints(arm, work.q, work.previous)
            linearise(arm, work, rows)
        elif stalls < 0:
            return False
        elif passes <= 1 or cost - accepted <= 1e-3 * least_gain * accepted:
            copy_joints(arm, work.previous, work.q)  # one more pass, so that the errors are this posture's
            stalls = -1
            continue
        else:
            boost *= 10.0
        # Beyond the arm's length the error's curvature grows with the distance, not with its square.
        size = accepted if accepted < arm.length**2 else math.sqrt(accepted) * arm.length
        _take_step(arm, work, rows, boost * size + floor)
    return False


@part
def descend_position(arm: Record, work: Record, least_gain: float) -> bool:
    return _descend(arm, work, 3, least_gain)


@part
def descend_oriented(arm: Record, work: Record, least_gain: float) -> bool:
    return _descend(arm, work, 6, least_gain)


@spliced
def _refine_oriented(arm: Record, work: Record, least_gain: float) -> bool:
    """Where no posture is exact, as for a rounded pose on five joints, trade one error against the other.

    A posture within both tolerances bounds the least weighted cost, so a cost above that bound rules one out.
    Below it, Lawson's reweighting moves towards equal shares of the two tolerances.
    """
    work.weight = ANGLE_WEIGHT * arm.length
    for _ in range(8):
        if descend_oriented(arm, work, least_gain):
            return True
        bound = work.tolerance**2 + (work.weight * work.angle_tolerance) ** 2
        if work.kind == AIM or weighted_cost(work, work.weight) > 1.5 * bound:
            return False
        ratio = (work.angle_error * work.tolerance) / (work.error * work.angle_tolerance + 1e-300)
        work.weight *= math.sqrt(clamp(ratio, 1e-3, 1e3))
        least_gain = min(least_gain, 1e-4)
    return False


@spliced
def refine(arm: Record, work: Record, least_gain: float) -> bool:
    """Move ``work.q`` towards the goal within ``work.lower`` and ``work.upper``, and say whether it is met.

    Either way the frames and errors in ``work`` are those of the final ``work.q``.
    """
    if work.kind == REACH:
        return descend_position(arm, work, least_gain)
    return _refine_oriented(arm, work, least_gain)


@part
def evaluate(arm: Record, work: Record) -> bool:
    """One forward pass on ``work.q``: fill the errors, and say whether the goal is met."""
    forward(arm, work)
    measure(arm, work, 3 if work.kind == REACH else 6)
    return is_met(work)
