"""Pairs whose sensor was moved part of the way through, as it would have read them from its last place."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ik_som_ros.calibration.breaks import FINEST, LEAST_GAIN, LEAST_RUN, find_break, place_run
from ik_som_ros.calibration.corrections import transforms
from ik_som_ros.calibration.fitting import Fit, first_belief, revised, settle
from ik_som_ros.calibration.placement import LEAST_TO_PLACE, carried, distances_from
from ik_som_ros.calibration.regression import MEDIAN_DISTANCE, Regression, losses_of
from ik_som_ros.calibration.stages import STUDIED, Grown, grow
from ik_som_ros.errors import InputError
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.models.learned import WILD, wild
from ik_som_ros.samples import Samples

MOST_MOVES = 4
ROUNDS = 4
EARLY = 2 / 3  # of the pairs
MOVED = 2.0  # times better that a run of pairs must fit from a place of its own
AGREEING = 2.5  # times the usual error: within this, a run fits as the other pairs do
LONG_RUN = 10  # pairs: no pose flatters this many wild readings
SURE = 1.5  # times the noise: the doubt that the last place may add to the model


@dataclass(frozen=True, eq=False)
class Joined:
    """Runs of pairs that share an arm, each read from a place of its own."""

    samples: Samples  # as read
    starts: list[int]  # the first row of each run but the first
    fit: Fit  # in the last run's frame
    poses: np.ndarray  # (runs, 4, 4): from each run's frame to the last's
    usual: float  # metres: the median error within the longest run
    doubt: float = 0.0  # what the last place adds to the model's, in units of the noise

    @property
    def runs(self) -> list[np.ndarray]:
        return np.split(np.arange(len(self.samples)), self.starts)

    @property
    def pairs(self) -> Samples:
        """All in the last run's frame."""
        parts = zip(self.poses, np.split(self.samples.positions, self.starts), strict=True)
        return replace(self.samples, positions=np.vstack([carried(*part) for part in parts]))

    def errors(self, run: int) -> np.ndarray:
        """Of every pair, had it been read from this run's place."""
        points = self.fit.tips(self.samples)
        return distances_from(self.fit.pose @ self.poses[run], self.samples.positions, points)


def from_last_place(samples: Samples, drawing: Chain | None) -> tuple[Samples, Grown, list[str]]:
    """The pairs in the sensor's last frame, the arm grown from them, and a note of each move.

    Raises ``InputError`` if the last pairs show a change that they cannot pin down.
    """
    grown = grow(samples, drawing)
    joined = Joined(samples, [], grown.fit, np.eye(4)[None], _usual(grown))
    for _ in range(MOST_MOVES + 1):
        if (better := _with_another_move(joined, drawing, grown.widest)) is None:
            break
        joined = better
    if not joined.starts:
        return samples, grown, []
    _check(joined)
    notes = [
        f"the sensor or the base moved near line {samples.lines[row]}; the model is for its last place, "
        "and the earlier pairs were carried there"
        for row in joined.starts
    ]
    return joined.pairs, grow(joined.pairs, drawing), notes


def _with_another_move(joined: Joined, drawing: Chain | None, widths: np.ndarray) -> Joined | None:
    """An arm can bend to fit last pairs that lie close together, so one fitted without them looks too."""
    pairs = joined.pairs
    early = pairs.subset(slice(None, int(EARLY * len(pairs)), len(pairs) // STUDIED + 1))
    fits = joined.fit, settle(joined.fit, early, widths)[0]
    for row in dict.fromkeys(find_break(carried(fit.pose, pairs.positions), fit.tips(pairs)) for fit in fits):
        if row is not None and all(abs(row - start) >= LEAST_RUN for start in joined.starts):
            trial = _join(joined.samples, sorted([*joined.starts, row]), drawing)
            if _gain(joined, trial, widths) > LEAST_GAIN and _is_move(trial, trial.starts.index(row)):
                return trial
    return None


def _gain(without: Joined, trial: Joined, widths: np.ndarray) -> float:
    """In variances: how much better the trial fits than an arm that is as free, but has one place fewer."""
    pairs, noise = without.pairs, trial.usual / MEDIAN_DISTANCE
    fit = settle(without.fit, pairs.subset(slice(None, None, len(pairs) // STUDIED + 1)), widths)[0]
    before, after = fit.distances(pairs), trial.fit.distances(trial.pairs)
    return float(np.sum(losses_of(before, noise) - losses_of(after, noise)))


def _usual(grown: Grown) -> float:
    return MEDIAN_DISTANCE * max(grown.belief.noise, FINEST)


def _join(samples: Samples, starts: list[int], drawing: Chain | None) -> Joined:
    """Learn the arm from the longest run, place every run on it, then fit the arm and the places together."""
    runs = np.split(np.arange(len(samples)), starts)
    grown = grow(samples.subset(max(runs, key=len)), drawing)
    points = grown.fit.tips(samples)
    places = np.array([place_run(samples.positions[run], points[run], grown.belief.noise) for run in runs])
    poses = np.linalg.inv(places[-1]) @ places
    joined = Joined(samples, starts, replace(grown.fit, pose=places[-1]), poses, _usual(grown))
    few = np.concatenate([run[:: len(run) * len(runs) // STUDIED + 1] for run in runs])
    for _ in range(ROUNDS):
        joined = _improved(joined, few, grown.widest)
    return joined


def _improved(joined: Joined, rows: np.ndarray, widths: np.ndarray) -> Joined:
    """A Gauss-Newton step of the earlier runs' places, in which the arm is free to follow."""
    pairs, count = joined.pairs.subset(rows), len(joined.starts)
    fit, belief = settle(joined.fit, pairs, widths)
    arm = fit.linearised(pairs, belief.widths)
    member = np.searchsorted(joined.starts, rows, side="right")[:, None] == np.arange(count)
    by_pose = arm.jacobian[..., fit.corrections.groups["pose"].columns]
    by_places = np.einsum("nr,nap->narp", member, by_pose).reshape(len(rows), 3, -1)
    both = Regression(np.dstack([arm.jacobian, by_places]), arm.targets)
    free = np.tile(np.repeat([fit.chain.length, 1.0], 3), count)
    belief = first_belief(fit.distances(pairs), np.append(belief.widths, free))
    found = both.solve(belief := revised(both, belief, None))

    steps = found.values[len(widths) :].reshape(count, 6)
    poses = joined.poses.copy()
    poses[:-1] = np.linalg.inv(transforms(steps[:, :3], steps[:, 3:]) @ fit.pose) @ fit.pose @ poses[:-1]
    own, last = (
        found.doubt(jacobian).trace(axis1=1, axis2=2).mean() / 3
        for jacobian in (both.jacobian, np.dstack([arm.jacobian, 0 * by_places]))
    )
    doubt = np.sqrt(max(last - own, 0.0)) / max(belief.noise, FINEST)
    return replace(joined, fit=fit.at(found.values[: len(widths)]), poses=poses, doubt=float(doubt))


def _most(errors: np.ndarray) -> float:
    """What two in three of the errors, and at least three, are within."""
    return float(np.sort(errors)[max(int(np.ceil(len(errors) * 2 / 3)), LEAST_RUN) - 1])


def _is_move(joined: Joined, index: int) -> bool:
    """Whether this run and the next differ by more than wild readings or a passing disturbance would."""
    usual, runs = joined.usual, joined.runs[index : index + 2]
    errors = joined.errors(index), joined.errors(index + 1)
    # A wild reading never lands where the old place expects it. If the last pair does, the sensor is back.
    told = runs[1][np.minimum(*errors)[runs[1]] < WILD * usual]
    if len(told) and told[-1] >= len(joined.samples) - LEAST_RUN and errors[1][told[-1]] > WILD * usual:
        return False
    short = int(len(runs[1]) <= len(runs[0]))
    own, other = _most(errors[short][runs[short]]), _most(errors[1 - short][runs[short]])
    return other > MOVED * max(own, usual) and (own < AGREEING * usual or len(runs[short]) >= LONG_RUN)


def _check(joined: Joined) -> None:
    last, line = joined.runs[-1], joined.samples.lines[joined.starts[-1]]
    if len(joined.starts) > MOST_MOVES:
        raise InputError(
            f"the sensor or the base keeps moving, last near line {line}; fix both in place and collect again"
        )
    if np.median(joined.errors(-1)[last]) > AGREEING * joined.usual:
        raise InputError(
            f"the last {len(last)} pairs, from line {line}, disagree with the rest, and not only by a move "
            "of the sensor; check the marker and the servo horns, then delete the earlier pairs"
        )
    if len(last) < LEAST_TO_PLACE or joined.doubt > SURE:
        raise InputError(
            f"the sensor or the base moved near line {line}, and the {len(last)} pairs since then do not "
            "show well enough where to; add pairs from across the workspace, or put it back and delete them"
        )


def wild_ending(samples: Samples, errors: np.ndarray) -> list[str]:
    """A note, if the file ends in wild readings that could be the start of a change."""
    count = int(wild(errors)[::-1].argmin())
    return [
        f"the last {count} pairs, from line {samples.lines[-count]}, were taken as wild readings; "
        "if the sensor moved or a horn slipped there, collect again"
    ] * (count > 1)
