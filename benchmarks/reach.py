"""Position goals, one at a time and in batches, beside the peers."""

from __future__ import annotations

import benchmarks.peers  # noqa: F401  (before NumPy, as it explains)

# isort: split
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks import ours
from benchmarks.arms import Arm, named_arms, our_arm, random_arm
from benchmarks.figures import Figure
from benchmarks.peers.tuning import credible, summaries, tuned_peers
from benchmarks.problems import Problems
from benchmarks.racing import Contender, Lap, lead, race, seconds, time_calls
from ik_som_ros.kernels.records import Array
from ik_som_ros.kinematics.obstacles import Clearance
from ik_som_ros.models.training import shipped_model_path
from ik_som_ros.solver import Solver

LEADS = {"median": 10, "mean": 10, "p99": 20}
SEED_SPREAD = 0.1  # radians from a posture that reaches the target


def run(quick: bool) -> Iterator[Figure]:
    for arm in (*named_arms(), *map(random_arm, (5,) if quick else (4, 5, 6, 7))):
        problems = Problems.at(arm, "reach", arm.postures(5000 if quick else 100_000, seed=1))
        yield from _one_arm(arm, problems, quick)
    yield from _with_obstacles(2000 if quick else 20_000)
    idle = Contender("idle", lambda goals: ours.tuples(goals.points), lambda _: None)
    yield Figure(
        "The timer and an empty call, left in every time", np.median(time_calls(idle, problems)[0]), "µs"
    )


def _one_arm(arm: Arm, problems: Problems, quick: bool) -> Iterator[Figure]:
    title, solver = f"{arm.name}, reach", arm.solver
    plain = ours.contender(solver, "reach")
    answers = time_calls(plain, problems)[1]
    yield from ours.verdict(title, ~np.isnan(answers[:, 0]), problems.met(answers), 99.99)

    contenders = [plain, *tuned_peers(arm, "reach", quick)]
    mine, *others = race(contenders, problems[: 500 if quick else 5000])
    yield from summaries(title, [mine, *others])
    peers = credible(others)
    for statistic, at_least in LEADS.items():
        yield from lead(title, mine, peers, statistic, at_least)
    yield from _other_calls(title, solver, problems[-5000:])
    yield from _batches(arm, problems, peers)


def _other_calls(title: str, solver: Solver, problems: Problems) -> Iterator[Figure]:
    """Each kind of call has goals of its own, so that none finds the lattice cached by another."""
    plain, reach, arm = ours.contender(solver, "reach"), solver.reach, problems.arm

    def seeded(goal: Any) -> Array | None:
        result = reach(goal[0], goal[1])
        return result.joints if result.ok else None

    def with_seeds(goals: Problems) -> list[Any]:
        nudges = np.random.default_rng(2).normal(0, SEED_SPREAD, goals.postures.shape)
        return list(
            zip(ours.tuples(goals.points), np.clip(goals.postures + nudges, *arm.limits), strict=True)
        )

    from_rows = replace(plain, name="ours from NumPy rows", convert=lambda goals: list(goals.points))
    yield race([from_rows], problems[0::3])[0].summary(title)
    yield race([Contender("ours with a seed", with_seeds, seeded)], problems[1::3])[0].summary(title)

    # From 1.5 to 10 arm lengths away from the first joint.
    near, random = problems[2::3], np.random.default_rng(3)
    ways = random.normal(size=near.points.shape)
    ways *= arm.chain.length * random.uniform(1.5, 10, (len(near), 1)) / np.linalg.norm(ways, axis=1)[:, None]
    (reachable,), (far,) = (
        race([plain], near),
        race([plain], replace(near, points=arm.chain.origins[0, :3, 3] + ways)),
    )
    yield Figure(f"{title}: false successes out of reach", int(far.claimed.sum()), at_most=0)
    ratio = far.statistic("mean") / reachable.statistic("mean")
    yield Figure(
        f"{title}: out of reach, {far.statistic('mean'):.3g} µs, to reachable, by mean", ratio, "×", at_most=5
    )


def _batches(arm: Arm, problems: Problems, peers: list[Lap]) -> Iterator[Figure]:
    title, cores = f"{arm.name}, reach_many", sorted(os.sched_getaffinity(0))

    def solve() -> tuple[Array, Array]:
        batch = arm.solver.reach_many(problems.points)
        return batch.ok, batch.joints

    time.sleep(0.5)  # The checks before this leave BLAS threads spinning on the second core.
    times: dict[int, list[float]] = {1: [], 2: []}
    try:
        for count in (1, 2) * 5:
            os.sched_setaffinity(0, cores[:count])
            elapsed, (claimed, joints) = seconds(solve)
            times[count].append(elapsed * 1e6 / len(problems))
    finally:
        os.sched_setaffinity(0, cores)
    met, one, two = problems.met(joints), np.median(times[1]), np.median(times[2])
    yield from ours.verdict(title, claimed, met, 99.99)
    yield from lead(f"{title}, one core,", Lap("ours", np.array([one]), claimed, met), peers, "mean", 25)
    if len(cores) < 2:
        print(f"skipped: {title} on two cores, as this machine has one", flush=True)
    else:
        yield Figure(f"{title}: two cores, {two:.3g} µs, against one", one / two, "×", at_least=1.7)


def _with_obstacles(count: int) -> Iterator[Figure]:
    """The shipped model, with its floor, torso and link capsules, on targets that a clear posture reaches."""
    arm, solver = our_arm(), Solver.load(shipped_model_path())
    title = f"{arm.name} with obstacles, reach"
    clearance, postures = Clearance(solver.model.chain, solver.model.obstacles), arm.postures(count, seed=4)
    problems = Problems.at(arm, "reach", postures[clearance.clear(postures)])
    contender = ours.contender(solver, "reach")
    yield race([contender], problems)[0].summary(title)
    answers = time_calls(contender, problems)[1]
    met = problems.met(answers) & clearance.clear(np.nan_to_num(answers))
    yield from ours.verdict(title, ~np.isnan(answers[:, 0]), met, 99.99)
