"""A path of 1,000 points 1 mm apart, beside the peers started from their last answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from benchmarks import ours
from benchmarks.arms import Arm
from benchmarks.figures import Figure
from benchmarks.peers.tuning import TUNING_SEED, credible, variants
from benchmarks.problems import Problems
from benchmarks.racing import Contender, Lap, lead, seconds
from ik_som_ros.kernels.records import Array

POINTS, SPACING = 1000, 1e-3
LEAST_LEVER = 0.08  # of the arm's length: the position Jacobian's smallest singular value along a path


def figures(arm: Arm, quick: bool) -> Iterator[Figure]:
    title = f"{arm.name}, path"
    practice, paths = (
        smooth_path(arm, TUNING_SEED),
        [smooth_path(arm, seed) for seed in range(2 if quick else 9)],
    )
    peers = [
        min(settings[: 1 if quick else None], key=lambda peer: _follow(peer, practice).times_us[0])
        for settings in variants(arm, "reach")
    ]
    rounds, largest_step = [], 0.0
    for path in paths:
        elapsed, (ok, joints) = seconds(_whole, arm, path.points)
        joints = joints if ok else np.full(path.postures.shape, np.nan)
        largest_step = np.fmax(largest_step, np.abs(np.diff(joints, axis=0)).max())
        rounds.append([_lap("ours", path, elapsed, joints), *(_follow(peer, path) for peer in peers)])
    mine, *others = map(_joined, zip(*rounds, strict=True))
    yield from ours.verdict(title, mine.claimed, mine.met, 100)
    yield Figure(f"{title}: the largest joint step", largest_step, "rad", at_most=0.05)
    yield from lead(f"{title}, a point,", mine, credible(others), "median", 6)


def smooth_path(arm: Arm, seed: int) -> Problems:
    """The fingertip's track while each joint swings at a rate of its own, clear of singularities."""
    random, (lower, upper) = np.random.default_rng(seed), arm.limits
    half, clock = np.minimum(upper - lower, 2 * np.pi) / 2, np.linspace(0, 40, 4000)[:, None]
    while True:
        centre, rate, phase = (random.uniform(*span, len(half)) for span in ((-0.6, 0.6), (0.5, 1), (0, 7)))
        swings = arm.middle + half * (centre + 0.2 * np.sin(rate * clock + phase))
        moves = np.linalg.norm(np.diff(arm.chain.fingertips(swings), axis=0), axis=1)
        along, wanted = np.concatenate([[0], moves.cumsum()]), SPACING * np.arange(POINTS)
        postures = np.transpose([np.interp(wanted, along, angles) for angles in swings.T])
        if along[-1] > wanted[-1] and _least_lever(arm, postures) > LEAST_LEVER * arm.chain.length:
            break
    return Problems.at(arm, "reach", postures)


def _least_lever(arm: Arm, postures: Array) -> float:
    frames = arm.chain.frames(postures)[..., :3, :]
    jacobians = np.cross(frames[:, :-1, :, 2], frames[:, -1:, :, 3] - frames[:, :-1, :, 3])
    return np.linalg.svd(jacobians, compute_uv=False).min()


def _whole(arm: Arm, points: Array) -> tuple[bool, Array]:
    path = arm.solver.path(points)
    return path.ok, path.joints


def _follow(peer: Contender, path: Problems) -> Lap:
    def each_from_the_last(goals: Sequence[Any]) -> list[Any]:
        solve, last = peer.solve, None
        return [last := solve(goal) if last is None else solve(goal, last) for goal in goals]

    elapsed, answers = seconds(each_from_the_last, peer.convert(path))
    nothing = np.full(path.postures.shape[1], np.nan)
    joints = np.array([nothing if answer is None else peer.read(answer) for answer in answers])
    return _lap(peer.name, path, elapsed, joints)


def _lap(name: str, path: Problems, elapsed: float, joints: Array) -> Lap:
    return Lap(name, np.array([elapsed * 1e6 / POINTS]), ~np.isnan(joints[:, 0]), path.met(joints))


def _joined(laps: Sequence[Lap]) -> Lap:
    fields = zip(*((lap.times_us, lap.claimed, lap.met) for lap in laps), strict=True)
    return Lap(laps[0].name, *map(np.concatenate, fields))
