"""Our solver as a contender. A timed call includes reading ``ok`` and ``joints``."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.figures import Figure
from benchmarks.problems import Problems
from benchmarks.racing import Contender
from ik_som_ros.kernels.records import Array
from ik_som_ros.solver import Batch, Solver


def tuples(rows: Array) -> list[tuple[float, ...]]:
    return list(map(tuple, rows.tolist()))


def contender(solver: Solver, kind: str) -> Contender:
    """One public call a goal, with tuples for arguments."""
    call = {"reach": solver.reach, "aim": solver.aim, "along": solver.reach_along, "pose": solver.reach_pose}[
        kind
    ]

    def to_point(point: Any) -> Array | None:
        result = call(point)
        return result.joints if result.ok else None

    def with_turn(goal: Any) -> Array | None:
        result = call(goal[0], goal[1])
        return result.joints if result.ok else None

    def pairs(problems: Problems) -> list[Any]:
        turns = problems.quaternions if kind == "pose" else problems.directions
        return list(zip(tuples(problems.points), tuples(turns), strict=True))

    if kind in ("reach", "aim"):
        return Contender("ours", lambda problems: tuples(problems.points), to_point)
    return Contender("ours", pairs, with_turn)


def solve_all(solver: Solver, problems: Problems) -> Batch:
    return solver.solve_many(
        problems.points,
        problems.kind,
        direction=problems.directions if problems.kind == "along" else None,
        orientation=problems.quaternions if problems.kind == "pose" else None,
    )


def verdict(title: str, claimed: Array, met: Array, at_least: float) -> Iterator[Figure]:
    yield Figure(f"{title}: solved, of {len(met):,}", 100 * np.mean(claimed & met), "%", at_least)
    yield Figure(f"{title}: false successes", int(np.sum(claimed & ~met)), at_most=0)
