"""The Robotics Toolbox for Python: Levenberg-Marquardt in C++."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

import numpy as np
from roboticstoolbox import ET, ETS

from benchmarks.arms import Arm
from benchmarks.peers.restarts import STEPS_IN_ALL
from benchmarks.racing import Contender
from ik_som_ros.kernels.records import Array

HALF_SQUARED_ERROR = 5e-11
DAMPINGS = (("chan", 0.1), ("chan", 1.0), ("chan", 0.01), ("sugihara", 1e-4))


def variants(arm: Arm, kind: str) -> Iterator[Contender]:
    # One constant transform and one rotation a joint, which is what compiling an ETS leaves.
    parts = []
    for j, limits in enumerate(np.transpose(arm.limits)):
        parts += [ET.SE3(arm.chain.origins[j]), ET.Rz(jindex=j, qlim=limits)]
    ets = ETS([*parts, ET.SE3(arm.chain.origins[-1])])
    weights = (0.0,) if kind == "reach" else (0.1, 0.01, 1.0)
    for steps, (method, k), weight in product((16, 10, 30), DAMPINGS, weights):
        yield _contender(ets, arm.middle, steps, method, k, weight)


def _contender(ets: ETS, middle: Array, steps: int, method: str, k: float, weight: float) -> Contender:
    ik, tries, mask = ets.ik_LM, STEPS_IN_ALL // steps, np.repeat([1.0, weight], 3)

    def solve(pose: Array, start: Array = middle) -> Array | None:
        answer = ik(pose, start, steps, tries, HALF_SQUARED_ERROR, mask, True, k, method)
        return answer.q if answer.success else None

    return Contender("Toolbox", lambda problems: list(problems.matrices), solve)
