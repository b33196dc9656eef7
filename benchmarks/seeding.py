"""The solver's refiner from other starts than the lattice's, to show the lattice's own share of the speed."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from benchmarks.arms import Arm
from benchmarks.figures import Figure
from benchmarks.problems import Problems
from benchmarks.racing import seconds
from ik_som_ros.kernels.forward import copy_joints
from ik_som_ros.kernels.jit import kernel, scratch
from ik_som_ros.kernels.records import ANY_CODE, REACH, WORK, Array, Tables
from ik_som_ros.kernels.refine import HASTY
from ik_som_ros.kernels.search import ALL_STARTS, attempt, begin
from ik_som_ros.kernels.starts import linear_step, random_posture
from ik_som_ros.kernels.vectors import store, vector
from ik_som_ros.kinematics.codes import Codes
from ik_som_ros.models.training import LatticeSettings
from ik_som_ros.solver.tables import lay_out


@kernel
def _refine_rows(tables: Tables, points: Array, joints: Array, from_lattice: bool, starts: Array) -> None:
    """Start from the lattice, or from the row of ``joints``, then at random. Count the starts."""
    arm, work = tables.arm[0], scratch(WORK)
    work.kind, work.code, work.seeded, work.best_effort = REACH, ANY_CODE, False, False
    work.tolerance, work.angle_tolerance, work.weight = 1e-5, 1e-4, 1.0
    for i in range(len(points)):
        store(work.point, 0, vector(points[i]))
        begin(work)
        if from_lattice:
            linear_step(tables, work)
        else:
            copy_joints(arm, joints[i], work.q)
        starts[i] = 1
        while not attempt(arm, work, ANY_CODE, HASTY) and starts[i] < ALL_STARTS:
            random_posture(arm, work)
            starts[i] += 1
        copy_joints(arm, work.q, joints[i])


def figures(arm: Arm, count: int) -> Iterator[Figure]:
    """In a batch, with the search for the first start. The tree holds as many samples as training draws."""
    problems, samples = (
        Problems.at(arm, "reach", arm.postures(count, 1)),
        arm.postures(LatticeSettings.samples, 2),
    )
    tables, tree = lay_out(arm.solver.model, Codes.of(arm.chain)), KDTree(arm.chain.fingertips(samples))
    first_starts = {
        "the lattice": lambda: np.empty_like(problems.postures),
        "a k-d tree": lambda: samples[tree.query(problems.points)[1]],
        "mid-range": lambda: np.tile(arm.middle, (count, 1)),
    }

    def solve(source: str) -> tuple[Array, Array]:
        joints, starts = first_starts[source](), np.empty(count, np.int64)
        _refine_rows(tables, problems.points, joints, source == "the lattice", starts)
        return joints, starts

    rounds = [{source: seconds(solve, source) for source in first_starts} for _ in range(5)]
    for source, (_, (joints, starts)) in rounds[0].items():
        outcome = f"{problems.met(joints).mean():.2%} solved, {np.mean(starts > 1):.1%} restarted"
        elapsed = np.median([times[source][0] for times in rounds])
        yield Figure(f"{arm.name}, from {source}: {outcome}; a target", elapsed * 1e6 / count, "µs")
