"""Find the axes of an arm's revolute joints, and their order, from pairs alone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from ik_som_ros.calibration.corrections import Corrections, transforms
from ik_som_ros.calibration.fitting import Fit, descend, first_belief
from ik_som_ros.calibration.placement import spread
from ik_som_ros.kinematics.chain import Chain, z_onto
from ik_som_ros.samples import Samples

STARTS = 8
MAX_PAIRS = 200  # the search needs only to find the right valley
MAX_STEPS = 60
MAX_ROUNDS = 12
BETTER = 0.9  # of the error: what another order of the joints must reach to be believed


@dataclass(frozen=True, eq=False)
class Skeleton:
    """An arm in its middle posture: each joint's direction and a point on it, by column, and the tip."""

    order: tuple[int, ...]  # the columns, from base to tip
    directions: np.ndarray
    points: np.ndarray
    tip: np.ndarray
    error: float = np.inf


def find_axes(pairs: Samples, guess: Chain | None = None) -> Chain:
    """A rigid chain in the pairs' frame and within their range. A ``guess`` fixes the joints' order."""
    few = pairs.subset(np.unique(np.linspace(0, len(pairs) - 1, MAX_PAIRS).astype(int)))
    random = np.random.default_rng(0)
    order = tuple(range(len(pairs.joint_names)))
    best = _improved(_skeleton(guess, few), few) if guess else _best_start(few, order, random)
    for _ in range(MAX_ROUNDS):
        last, best = best, _best_redrawn(few, best, random)
        best = best if guess else _best_order(few, best)
        if best.error > BETTER * last.error:
            break
    return replace(_chain(best, few), lower=pairs.joints.min(axis=0), upper=pairs.joints.max(axis=0))


def _error(skeleton: Skeleton) -> float:
    return skeleton.error


def _best_start(pairs: Samples, order: tuple[int, ...], random: np.random.Generator) -> Skeleton:
    centre, size, shape = np.median(pairs.positions, axis=0), spread(pairs.positions), (len(order), 3)
    starts = (
        Skeleton(order, random.normal(size=shape), centre + size * random.normal(size=shape), centre)
        for _ in range(STARTS)
    )
    return min((_improved(start, pairs) for start in starts), key=_error)


def _best_redrawn(pairs: Samples, best: Skeleton, random: np.random.Generator) -> Skeleton:
    """Try each joint reversed, and drawn afresh through the tip, to free one that is stuck."""
    for column in best.order:
        for direction, point in (
            (-best.directions[column], best.points[column]),
            (random.normal(size=3), best.tip),
        ):
            directions, points = best.directions.copy(), best.points.copy()
            directions[column], points[column] = direction, point
            best = min(
                best, _improved(replace(best, directions=directions, points=points), pairs), key=_error
            )
    return best


def _best_order(pairs: Samples, best: Skeleton) -> Skeleton:
    """Try each joint in each other place. In the middle posture, the axes hardly depend on their order."""
    for source, target in permutations(range(len(best.order)), 2):
        if source != target + 1:  # the same swap as its reverse
            order = list(best.order)
            order.insert(target, order.pop(source))
            trial = _improved(replace(best, order=tuple(order)), pairs)
            best = trial if trial.error < BETTER * best.error else best
    return best


def _improved(skeleton: Skeleton, pairs: Samples) -> Skeleton:
    """Damped Gauss-Newton steps, each from the last chain, until the error stops falling."""
    corrections = Corrections(_chain(skeleton, pairs), pairs.joints, drawn=False)
    widths = corrections.widths * corrections.within("placement")
    errors = []
    for _ in range(MAX_STEPS):
        fit = Fit.uncorrected(corrections, np.eye(4))
        distances = fit.distances(pairs)
        errors.append(np.minimum(distances, 3 * np.median(distances)).mean())
        if len(errors) > 2 and errors[-1] > 0.98 * errors[-3]:
            break
        belief = first_belief(distances, widths)
        equations = fit.linearised(pairs, widths).equations(belief)
        corrections.drawing = descend(fit, equations, pairs, belief).chain
    return replace(_skeleton(corrections.drawing, pairs), error=errors[-1])


def _skeleton(chain: Chain, pairs: Samples) -> Skeleton:
    frames = chain.frames(np.median(pairs.joints, axis=0))
    axes = frames[np.argsort(chain.variables)]
    return Skeleton(tuple(chain.variables.tolist()), axes[:, :3, 2], axes[:, :3, 3], frames[-1, :3, 3])


def _chain(skeleton: Skeleton, pairs: Samples) -> Chain:
    """Each joint stands at the point of its axis nearest the next joint, which gives links of real length."""
    frames = [transforms(skeleton.tip, np.zeros(3))]
    for column in reversed(skeleton.order):
        frame = z_onto(skeleton.directions[column] / np.linalg.norm(skeleton.directions[column]))
        point, axis = skeleton.points[column], frame[:3, 2]
        frame[:3, 3] = point + axis * (axis @ (frames[0][:3, 3] - point))
        frames.insert(0, frame)
    order = np.array(skeleton.order)
    middle = np.append(np.median(pairs.joints, axis=0)[order], 0.0)
    unturned = frames @ transforms(np.zeros((len(frames), 3)), np.outer(-middle, (0, 0, 1)))
    return Chain.rigid(
        pairs.joint_names,
        np.linalg.inv([np.eye(4), *frames[:-1]]) @ unturned,
        lower=pairs.joints.min(axis=0),
        upper=pairs.joints.max(axis=0),
        base_frame=pairs.frame,
        axis_names=tuple(pairs.joint_names[column] for column in order),
        variables=order,
    )
