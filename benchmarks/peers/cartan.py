"""cartan: projected Levenberg-Marquardt with restarts, in C++. Full poses only."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import cartan

from benchmarks.arms import Arm
from benchmarks.peers.restarts import STEPS_IN_ALL
from benchmarks.racing import Contender
from ik_som_ros.kernels.records import Array


def variants(arm: Arm, kind: str) -> Iterator[Contender]:
    if kind != "pose":
        return
    chain = cartan.load_urdf(arm.urdf).chain
    for ik, steps in product((cartan.solve_ik_speed, cartan.solve_ik), (30, 15, 100)):
        config = cartan.IkConfig(
            max_iterations_per_attempt=steps,
            max_total_work_units=STEPS_IN_ALL,
            max_total_iterations=STEPS_IN_ALL,
            position_tol=1e-5,
            orientation_tol=1e-4,
        )
        yield _contender(ik, chain, config, arm.middle)


def _contender(ik: Callable[..., Any], chain: Any, config: Any, middle: Array) -> Contender:
    def solve(pose: Any, start: Array = middle) -> Array | None:
        answer = ik(chain, pose, start, config)
        return answer.q if answer.converged else None

    return Contender("cartan", lambda problems: list(map(cartan.SE3.from_matrix, problems.matrices)), solve)
