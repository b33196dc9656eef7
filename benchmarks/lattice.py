"""The lattice on the thesis's grid, what training costs, and what the lattice adds to the refiner."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import seeding
from benchmarks.arms import Arm, named_arms, our_arm
from benchmarks.commands import NOISE
from benchmarks.figures import Figure
from benchmarks.problems import Problems
from benchmarks.racing import seconds
from ik_som_ros.kernels.records import Array
from ik_som_ros.models.training import train_from_chain, train_from_pairs
from ik_som_ros.solver import Solver

GRID, STEP = np.array([13, 10, 8, 5, 4]), np.radians(10)
THESIS_ARMS = ("SO-101", "our arm")


def run(quick: bool) -> Iterator[Figure]:
    for arm in named_arms("SO-101") if quick else named_arms():
        yield from seeding.figures(arm, 5000 if quick else 50_000)
        yield from _training(arm)
        if arm.name in THESIS_ARMS:
            yield from _thesis(arm)
    yield from _scattered(our_arm(), (150, 1000) if quick else (150, 1000, 5000, 20_800))


def _grid(arm: Arm, counts: Array) -> Array:
    """Centred in each joint's range, so that one fewer a side gives the cells' centres."""
    offsets = np.indices(counts).reshape(len(counts), -1).T - (counts - 1) / 2
    return arm.middle + STEP * offsets


def _thesis(arm: Arm) -> Iterator[Figure]:
    pairs, centres = (Problems.at(arm, "reach", _grid(arm, counts)) for counts in (GRID, GRID - 1))
    elapsed, model = seconds(train_from_pairs, arm.chain.joint_names, pairs.postures, pairs.points)
    yield Figure(f"{arm.name}, training from {len(pairs):,} pairs alone", elapsed, "s")
    solver = Solver(model)
    for name, problems, at_most in (("pairs", pairs, None), ("centres", centres, 2.4)):
        errors = 1e3 * problems.errors(np.array([solver.estimate(point) for point in problems.points]))[0]
        title = f"{arm.name}, one linear step, {len(problems):,} {name}: worst {errors.max():.3g}, mean"
        yield Figure(title, errors.mean(), "mm", at_most=at_most)
    errors = 1e3 * centres.errors(arm.solver.reach_many(centres.points).joints)[0]
    title = f"{arm.name}, a URDF and several steps, the same centres: worst {errors.max():.3g}, mean"
    yield Figure(title, errors.mean(), "mm", at_most=0.01)


def _scattered(arm: Arm, counts: tuple[int, ...]) -> Iterator[Figure]:
    """From random postures, measured with noise."""
    targets = Problems.at(arm, "reach", arm.postures(20_000, seed=1))
    for count in counts:
        pairs = Problems.at(arm, "reach", arm.postures(count, seed=2))
        measured = pairs.points + np.random.default_rng(3).normal(0, NOISE, (count, 3))
        model = train_from_pairs(arm.chain.joint_names, pairs.postures, measured)
        batch, title = Solver(model).reach_many(targets.points), f"{arm.name}, {count:,} random pairs alone"
        errors = 1e3 * targets.errors(batch.joints)[0][batch.usable]
        yield Figure(
            f"{title}, trusted to {model.lattice.trust * 1e3:.0f} mm: usable", 100 * batch.usable.mean(), "%"
        )
        yield Figure(
            f"{title}: miss if usable, median {np.median(errors):.2g}, p95", np.percentile(errors, 95), "mm"
        )


def _training(arm: Arm) -> Iterator[Figure]:
    """Once compiled, with default settings, the saving included."""
    five = len(arm.middle) == 5
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.npz"
        elapsed, _ = seconds(lambda: train_from_chain(arm.chain).save(path))
        yield Figure(f"{arm.name}, training from a URDF", elapsed, "s", at_most=5 if five else None)
        yield Figure(f"{arm.name}, model file", path.stat().st_size / 1e6, "MB", at_most=20 if five else None)
