"""Retraining: where simulated arms land afterwards, the error on published measurements, and its cost."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.arms import ROBOTS, Arm, named_arms, our_arm, random_arm
from benchmarks.figures import Figure
from benchmarks.watched_arm import SENSOR, WatchedArm
from ik_som_ros.calibration.retraining import Start, learn, retrain
from ik_som_ros.kinematics.urdf import read_chain
from ik_som_ros.models.training import LatticeSettings
from ik_som_ros.samples import read_samples, write_samples
from ik_som_ros.solver import Solver

PAIRS = 150
FIRST_SEED = 100
MEASURED = {"Talos": ("talos_left_arm", 0.8), "UR10": ("ur10_hand_eye", 4.4)}
# Every answer is refined to 10 µm, so a coarse lattice lands in the same place and is built sooner.
COARSE = LatticeSettings(cells=24, samples=2**16)


def run(quick: bool) -> Iterator[Figure]:
    ours = our_arm()
    yield from _landing(ours, seeds=1 if quick else 5, seeds_without=0 if quick else 3)
    if not quick:
        for arm in (next(named_arms("SO-101")), random_arm(6)):
            yield from _landing(arm, seeds=3, seeds_without=1)
    yield from _measurements()
    yield from _cost(ours, quick)


def _landing(arm: Arm, seeds: int, seeds_without: int) -> Iterator[Figure]:
    base, rows, without = arm.chain.base_frame, [], []
    limits = dict(zip(arm.chain.joint_names, zip(*arm.limits, strict=True), strict=True))
    for seed in range(seeds):
        watched = WatchedArm(arm.chain, FIRST_SEED + seed)
        pairs = watched.pairs(PAIRS)
        solver = Solver(retrain(pairs, Start(arm.chain), COARSE))
        tries = ((arm.solver, base), (solver, SENSOR), (solver, base))
        rows.append([watched.misses(*attempt).mean() * 1e3 for attempt in tries])
        if seed < seeds_without:
            solver = Solver(retrain(pairs, Start(limits=limits), COARSE))
            without.append(watched.misses(solver, SENSOR).mean() * 1e3)
    before, after, in_base = np.array(rows).T
    yield Figure(f"{arm.name}: mean miss from the drawing, {seeds} seeds", before.mean(), "mm")
    yield Figure(f"{arm.name}: mean miss after {PAIRS} pairs, with a URDF", after.mean(), "mm", at_most=1.0)
    yield Figure(f"{arm.name}: the same, worst seed", after.max(), "mm")
    yield Figure(f"{arm.name}: the same, for targets in the unmeasured base frame", in_base.mean(), "mm")
    if without:
        name = f"{arm.name}: mean miss after {PAIRS} pairs, no URDF, {len(without)} seeds"
        yield Figure(name, float(np.mean(without)), "mm", at_most=1.5)


def _measurements() -> Iterator[Figure]:
    for name, (folder_name, target) in MEASURED.items():
        folder = ROBOTS.parent / "measurements" / folder_name
        if not folder.exists():
            print(f"skipped: {name}, as ../shared/measurements/{folder_name} is absent", flush=True)
            continue
        chain = read_chain(folder / "chain.urdf")
        _, learned = learn(read_samples(folder / "samples.csv", chain.joint_names), Start(chain))
        yield Figure(
            f"{name}: 5-fold held-out RMS, every pair", learned.after.rms * 1e3, "mm", at_most=target
        )


def _cost(arm: Arm, quick: bool) -> Iterator[Figure]:
    watched, urdf = WatchedArm(arm.chain, FIRST_SEED), ("--urdf", str(arm.urdf))
    with TemporaryDirectory() as folder:
        pairs, model = Path(folder) / "pairs.csv", Path(folder) / "model.npz"

        def train(count: int, *options: str) -> tuple[float, float]:
            write_samples(pairs, watched.pairs(count))
            return _ik_som("train", "--samples", str(pairs), "-o", str(model), *options)

        seconds = train(PAIRS, *urdf)[0]
        yield Figure(f"ik-som train on {PAIRS} pairs, with a URDF", seconds, "s", at_most=10)
        ratio = _reach_time(Solver.load(model), watched) / _reach_time(arm.solver, watched)
        yield Figure("reach on the learned model, against the drawing's", ratio, "×", at_most=2)
        if quick:
            return
        reported = train(PAIRS, *urdf, "--report", str(Path(folder) / "report.html"))[0]
        yield Figure("the same training with its report", reported, "s")
        yield Figure(f"ik-som train on {PAIRS} pairs, no URDF", train(PAIRS)[0], "s", at_most=30)
        (small, _), (medium, _), (large, memory) = (train(count, *urdf) for count in (1000, 10_000, 100_000))
    yield Figure("ik-som train on 100,000 pairs", large, "s", at_most=60)
    yield Figure("its peak memory", memory, "GB", at_most=2)
    yield Figure("10,000 pairs against 1,000", medium / small, "×", at_most=12)
    yield Figure("100,000 pairs against 10,000", large / medium, "×", at_most=12)


def _ik_som(*arguments: str) -> tuple[float, float]:
    """Seconds and peak gigabytes of the whole command."""
    start, command = time.perf_counter(), [sys.executable, "-m", "ik_som_ros.cli.main", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(errors)
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def _reach_time(solver: Solver, watched: WatchedArm) -> float:
    """The best of several rounds over targets that the model reaches."""
    targets, rounds = [tuple(row) for row in solver.fingertip(watched.postures(5000)).tolist()], []
    for _ in range(7):
        start = time.perf_counter()
        for target in targets:
            solver.reach(target)
        rounds.append(time.perf_counter() - start)
    return min(rounds)
