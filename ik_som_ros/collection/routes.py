"""The poses to visit, in order: spread over a safe space, or along a taught path."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ik_som_ros.collection.space import Space
from ik_som_ros.collection.tour import short_tour, spread
from ik_som_ros.errors import InputError

POSES_PER_TOUR = 500
# More candidates would spread the poses further, but mostly into the corners of the joint ranges.
CANDIDATES_PER_POSE, DRAWS = 3, 30
DETOURS = 200
NEAR_RAD, LEAST_STEP_RAD = 0.05, 0.02


class SpreadRoute:
    """Poses far from each other and from those already recorded, on moves that keep clear of obstacles."""

    def __init__(self, space: Space, start: np.ndarray) -> None:
        self._space = space
        self.blocked = 0
        if not (space.upper - space.lower >= LEAST_STEP_RAD).any():
            raise InputError("the ranges leave no joint room to move")
        outside = (start < space.lower - NEAR_RAD) | (start > space.upper + NEAR_RAD)
        if space.wide is None and outside.any():
            joint = int(outside.argmax())
            raise InputError(
                f"{space.joint_names[joint]} is at {start[joint]:.3f}, outside its range, and the way in "
                "cannot be checked; move the arm into the ranges first"
            )

    def poses(self, start: np.ndarray, taken: np.ndarray, count: int) -> Iterator[np.ndarray]:
        """One tour of up to ``count`` new poses. One that no clear move reaches is counted in ``blocked``."""
        space, count = self._space, min(count, POSES_PER_TOUR)
        random = np.random.default_rng(len(taken))
        candidates = self._candidates(random, CANDIDATES_PER_POSE * max(count, 20))
        scale = np.maximum(space.upper - space.lower, 1e-9)
        chosen = candidates[spread(candidates / scale, taken / scale, count)]
        waiting, here = list(chosen[short_tour(start, chosen)]), start
        while waiting:
            reachable = next((i for i, pose in enumerate(waiting) if space.allows(here, pose)), None)
            if reachable is not None:
                here = waiting.pop(reachable)
            elif (via := self._detour(here, waiting[0], candidates)) is not None:
                here = via
            elif here is start:
                raise InputError(
                    "no straight move leads from here to a safe pose; move the arm clear of its obstacles"
                )
            else:
                self.blocked += 1
                del waiting[0]
                continue
            yield here

    def _candidates(self, random: np.random.Generator, count: int) -> np.ndarray:
        space = self._space
        found = np.empty((0, len(space.lower)))
        for _ in range(DRAWS):
            drawn = random.uniform(space.lower, space.upper, (count, len(space.lower)))
            found = np.vstack([found, drawn[space.clear(drawn)]])
            if len(found) >= count:
                break
        if not len(found):
            raise InputError("no pose within the ranges keeps its margin from the obstacles")
        return found[:count]

    def _detour(self, here: np.ndarray, there: np.ndarray, candidates: np.ndarray) -> np.ndarray | None:
        lengths = np.abs(candidates - here).max(axis=1) + np.abs(candidates - there).max(axis=1)
        vias = candidates[np.argsort(lengths)[:DETOURS]]
        return next(
            (via for via in vias if self._space.allows(here, via) and self._space.allows(via, there)), None
        )


class TaughtRoute:
    """Stops along the lines between taught poses, there and back, to approach each from both sides."""

    def __init__(self, space: Space, start: np.ndarray, path: np.ndarray, wanted: int) -> None:
        self._space = space
        self.blocked = 0
        lengths = np.abs(np.diff(path, axis=0)).max(axis=1, initial=0)
        if lengths.sum() < LEAST_STEP_RAD:
            raise InputError("the taught poses must hold at least two different poses")
        step = max(2 * lengths.sum() / wanted, LEAST_STEP_RAD)
        lines = zip(pairwise(path), lengths, strict=True)
        pieces = [np.linspace(a, b, math.ceil(length / step), endpoint=False) for (a, b), length in lines]
        self._stops = np.vstack([*pieces, path[-1:]])
        self._line_under(start)
        # The user has been along this path, so it needs no margin; but a model's obstacles still hold.
        if space.bare and (contact := space.bare.blocked_along(path)):
            raise InputError(f"along the taught poses, {contact}")

    def poses(self, start: np.ndarray, taken: np.ndarray, count: int) -> Iterator[np.ndarray]:
        """The next ``count`` stops, heading first for the end that has more of them without a pair."""
        stops, line = self._stops, self._line_under(start)
        fresh = np.array([not len(taken) or np.abs(taken - stop).max(axis=1).min() > 0.01 for stop in stops])
        ahead, behind = fresh[line + 1 :], fresh[: line + 1]
        heading = 1 if (ahead.sum(), len(ahead)) >= (behind.sum(), len(behind)) else -1
        index, here = line + (heading > 0), start
        while count:
            if np.abs(stops[index] - here).max() > 1e-3:
                here, count = stops[index], count - 1
                yield here
            if not 0 <= index + heading < len(stops):
                heading = -heading
            index += heading

    def _line_under(self, posture: np.ndarray) -> int:
        """The index of the stop that begins the line on which the arm stands."""
        starts, lines = self._stops[:-1], np.diff(self._stops, axis=0)
        along = np.clip(((posture - starts) * lines).sum(axis=1) / (lines**2).sum(axis=1), 0, 1)
        gaps = np.abs(starts + along[:, None] * lines - posture).max(axis=1)
        if gaps.min() > NEAR_RAD:
            first = ", ".join(f"{n} {v:.3f}" for n, v in zip(self._space.joint_names, starts[0], strict=True))
            raise InputError(
                f"the arm is {gaps.min():.2f} rad from the taught poses, and the way there is unchecked; "
                f"move it to one of them first, such as {first}"
            )
        return int(gaps.argmin())
