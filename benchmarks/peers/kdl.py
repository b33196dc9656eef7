"""Orocos KDL's Levenberg-Marquardt solver. It knows no limits, so its caller checks them and restarts."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from math import tau

import numpy as np
import PyKDL

from benchmarks.arms import Arm
from benchmarks.peers.restarts import starts
from benchmarks.racing import Contender
from ik_som_ros.kernels.records import Array

if PyKDL.__version__ < "1.5.3":
    raise ImportError(
        f"PyKDL {PyKDL.__version__} crashes with NumPy 2; with micromamba on the PATH, ./run bench gets 1.5.3"
    )


def variants(arm: Arm, kind: str) -> Iterator[Contender]:
    for steps, weight in product((30, 15), (0.0,) if kind == "reach" else (0.1, 0.3)):
        yield _contender(arm, steps, weight)


def _frame(pose: Array) -> PyKDL.Frame:
    return PyKDL.Frame(PyKDL.Rotation(*pose[:3, :3].ravel()), PyKDL.Vector(*pose[:3, 3]))


def _joints(values: Array) -> PyKDL.JntArray:
    joints = PyKDL.JntArray(len(values))
    for j, value in enumerate(values):
        joints[j] = value
    return joints


def _contender(arm: Arm, steps: int, weight: float) -> Contender:
    chain, into_first = PyKDL.Chain(), np.linalg.inv(arm.chain.origins[0])
    for origin in arm.chain.origins[1:]:
        chain.addSegment(PyKDL.Segment(PyKDL.Joint(PyKDL.Joint.RotZ), _frame(origin)))
    solver = PyKDL.ChainIkSolverPos_LMA(chain, np.repeat([1.0, weight], 3), 1e-5, steps)
    solver_and_its_chain = (solver, chain)  # the solver does not keep the chain alive
    cold, out = [_joints(start) for start in starts(arm, steps)], _joints(arm.middle)
    limits = list(enumerate(np.transpose(arm.limits).tolist()))

    def solve(frame: PyKDL.Frame, last: list[float] | None = None) -> list[float] | None:
        for start in cold if last is None else (out, *cold[:10]):
            if solver_and_its_chain[0].CartToJnt(start, frame, out) == 0:
                answer = []
                for j, (lower, upper) in limits:
                    q = out[j]
                    if not lower <= q <= upper and (q := lower + (q - lower) % tau) > upper:
                        break
                    answer.append(q)
                else:
                    return answer
        return None

    return Contender(
        "PyKDL", lambda problems: [_frame(pose) for pose in into_first @ problems.matrices], solve
    )
