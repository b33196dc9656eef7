"""Aims, directions, poses and paths, beside the peers."""

from __future__ import annotations

import benchmarks.peers  # noqa: F401  (before NumPy, as it explains)

# isort: split
from collections.abc import Iterator
from dataclasses import replace

from scipy.spatial.transform import Rotation

from benchmarks import ours, paths
from benchmarks.arms import Arm, named_arms, random_arm
from benchmarks.figures import Figure
from benchmarks.peers.tuning import credible, summaries, tuned_peers
from benchmarks.problems import Problems
from benchmarks.racing import lead, race
from benchmarks.sagging import sagging
from ik_som_ros.models.training import train_from_chain
from ik_som_ros.solver import Solver

KINDS = ("reach", "along", "pose", "aim")
ROUNDINGS = ((6, 1e-5, 1e-4), (3, 1e-3, 1e-2))  # decimals, metres, radians
HELD_TO_EAIK = ("SO-101", "UR5")


def run(quick: bool) -> Iterator[Figure]:
    arms = named_arms("SO-101") if quick else (*named_arms(), random_arm(5), random_arm(6))
    for arm in arms:
        yield from _solve_rates(arm, 2000 if quick else 10_000)
        yield from _poses(arm, quick)
        yield from _aims(arm, quick)
        along = Problems.at(arm, "along", arm.postures(500 if quick else 3000, seed=2))
        yield race([ours.contender(arm.solver, "along")], along)[0].summary(f"{arm.name}, along")
        yield from paths.figures(arm, quick)


def _solve_rates(arm: Arm, count: int) -> Iterator[Figure]:
    postures, (chain, sagged) = arm.postures(count, seed=1), sagging(arm)
    models = {"": (arm.solver, arm.poses), " with sag": (Solver(train_from_chain(chain)), sagged)}
    for label, (solver, forward) in models.items():
        for kind in KINDS:
            problems = Problems.at(arm, kind, postures, forward)
            batch = ours.solve_all(solver, problems)
            yield from ours.verdict(f"{arm.name}{label}, {kind}", batch.ok, problems.met(batch.joints), 99.9)

    exact = Problems.at(arm, "pose", postures)
    for decimals, metres, radians in ROUNDINGS:
        points, quaternions = exact.points.round(decimals), exact.quaternions.round(decimals)
        tolerances = {"tolerance": metres, "angle_tolerance": radians}
        batch = arm.solver.solve_many(points, "pose", orientation=quaternions, **tolerances)
        rounded = replace(
            exact, points=points, rotations=Rotation.from_quat(quaternions).as_matrix(), **tolerances
        )
        title = f"{arm.name}, pose to {decimals} decimals"
        yield from ours.verdict(title, batch.ok, rounded.met(batch.joints), 99.9)


def _poses(arm: Arm, quick: bool) -> Iterator[Figure]:
    title, problems = (
        f"{arm.name}, pose",
        Problems.at(arm, "pose", arm.postures(300 if quick else 3000, seed=3)),
    )
    mine, *others = race([ours.contender(arm.solver, "pose"), *tuned_peers(arm, "pose", quick)], problems)
    yield from summaries(title, [mine, *others])
    yield from lead(title, mine, [lap for lap in credible(others) if lap.name != "EAIK"], "mean", 4)
    analytic = [lap for lap in credible(others) if lap.name == "EAIK"]
    if analytic or arm.name in HELD_TO_EAIK:
        yield from lead(title, mine, analytic, "median", 1 if arm.name in HELD_TO_EAIK else None)


def _aims(arm: Arm, quick: bool) -> Iterator[Figure]:
    title, problems = (
        f"{arm.name}, aim",
        Problems.at(arm, "aim", arm.postures(200 if quick else 1000, seed=4)),
    )
    mine, *others = race([ours.contender(arm.solver, "aim"), *tuned_peers(arm, "aim", quick)], problems)
    yield from summaries(title, [mine, *others])
    yield from lead(title, mine, credible(others), "median", 20)
