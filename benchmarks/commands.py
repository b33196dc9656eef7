"""``ik-som`` as a user runs it: start-up, and how each job grows with its input, in whole processes."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from benchmarks.arms import Arm, our_arm
from benchmarks.figures import Figure
from benchmarks.problems import Problems
from benchmarks.sagging import sagging
from ik_som_ros.kernels.records import Array

NOISE = 1e-3  # metres an axis, on measured pairs


def run(quick: bool) -> Iterator[Figure]:
    arm = our_arm()
    with TemporaryDirectory() as name:
        folder = Path(name)
        model = folder / "arm.npz"
        arm.solver.model.save(model)
        yield from _start_up(arm, model, 1 if quick else 5)
        yield from _targets(arm, model, quick)
        if not quick:
            yield from _pairs(arm, folder)
            yield from _first_use(arm, model)


def time_command(*arguments: object, repeats: int = 1, **environment: str) -> float:
    """The median over ``repeats`` runs, each of which must succeed."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        done = subprocess.run(
            ["ik-som", *map(str, arguments)], env=os.environ | environment, capture_output=True, text=True
        )
        times.append(perf_counter() - start)
        if done.returncode:
            raise RuntimeError(f"{' '.join(done.args)} ended with {done.returncode}: {done.stderr}")
    return float(np.median(times))


def _start_up(arm: Arm, model: Path, repeats: int) -> Iterator[Figure]:
    goal = Problems.at(arm, "pose", arm.middle[None])
    solve = ("solve", model, *goal.points[0])
    commands = {
        "--help": (("--help",), 0.3),
        "solve": (solve, 1.5),
        "solve --aim": (("solve", model, 2, 0, 1, "--aim"), 1.5),
        "solve --along": ((*solve, "--along", *goal.directions[0]), 1.5),
        "solve --pose": ((*solve, "--pose", *goal.quaternions[0]), 1.5),
        "info": (("info", model), None),
        "train --urdf": (("train", "--urdf", arm.urdf, "-o", model.with_name("again.npz")), 5),
    }
    time_command(*solve)  # compiles, if nothing has yet
    for name, (arguments, at_most) in commands.items():
        yield Figure(
            f"ik-som {name}, once compiled", time_command(*arguments, repeats=repeats), "s", at_most=at_most
        )


def _first_use(arm: Arm, model: Path) -> Iterator[Figure]:
    cache = str(model.with_name("empty_cache"))
    point = arm.poses(arm.middle[None])[0, :3, 3]
    for arguments in (("train", "--urdf", arm.urdf, "-o", model), ("solve", model, *point)):
        yield Figure(
            f"ik-som {arguments[0]}, the first time, compiling",
            time_command(*arguments, XDG_CACHE_HOME=cache),
            "s",
        )


def _growth(title: str, small: int, job: Callable[[int], float]) -> Iterator[Figure]:
    few, many = job(small), job(10 * small)
    yield Figure(
        f"{title}: {small:,} in {few:.3g} s, {10 * small:,} in {many:.3g} s", many / few, "×", at_most=12
    )


def _write(path: Path, header: list[str], rows: Array) -> Path:
    np.savetxt(path, rows, "%.9f", ",", header=",".join(header), comments="")
    return path


def _targets(arm: Arm, model: Path, quick: bool) -> Iterator[Figure]:
    def solve(points: Array, *options: str) -> float:
        targets = _write(model.with_name("targets.csv"), ["x", "y", "z"], points)
        return time_command("solve", model, targets, *options, "-o", model.with_name("answers.csv"))

    def batch(count: int) -> float:
        return solve(arm.chain.fingertips(arm.postures(count, seed=1)))

    def path(count: int) -> float:
        """The fingertip's track while the joints swing about mid-range."""
        swings = 0.3 * np.sin(0.003 * np.arange(count)[:, None] + np.arange(len(arm.middle)))
        return solve(arm.chain.fingertips(arm.middle + swings), "--path")

    small = 1000 if quick else 50_000
    yield from _growth("ik-som solve, a CSV of targets", small, batch)
    yield from _growth("ik-som solve --path, points", small, path)


def _pairs(arm: Arm, folder: Path) -> Iterator[Figure]:
    """From an arm with servo errors and sag."""
    forward, learned = sagging(arm)[1], folder / "learned.npz"

    def measured(count: int) -> Path:
        joints = arm.postures(count, seed=2)
        positions = forward(joints)[:, :3, 3] + np.random.default_rng(3).normal(0, NOISE, (count, 3))
        return _write(
            folder / "pairs.csv", [*arm.chain.joint_names, "x", "y", "z"], np.hstack([joints, positions])
        )

    def train(count: int, *options: object) -> float:
        return time_command("train", "--samples", measured(count), *options, "-o", learned)

    with_urdf = ("--urdf", arm.urdf)
    yield from _growth(
        "ik-som train --method som, pairs", 10_000, lambda count: train(count, "--method", "som")
    )
    yield Figure("ik-som train --samples --urdf, 150 pairs", train(150, *with_urdf), "s", at_most=10)
    yield from _growth(
        "ik-som train --report, pairs",
        150,
        lambda count: train(count, *with_urdf, "--report", folder / "report.html"),
    )
    yield from _growth(
        "ik-som evaluate, pairs", 10_000, lambda count: time_command("evaluate", learned, measured(count))
    )
