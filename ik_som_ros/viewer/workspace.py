"""The reachable workspace as points, each with an error."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from ik_som_ros.kernels.records import Array
from ik_som_ros.kinematics.codes import Codes
from ik_som_ros.kinematics.obstacles import Clearance
from ik_som_ros.models.model import Model
from ik_som_ros.solver import Solver

LATTICE, NETWORK, MEASURED, SPACING = "lattice error", "network error", "held-out error", "sample spacing"
CAPTIONS = {
    LATTICE: "Mean miss after the lattice's one step, before refinement",
    NETWORK: "Mean miss of the raw network, before refinement",
    MEASURED: "Miss at each measured pair, when held out",
    SPACING: "Gap between nodes: pairs alone give no error",
}
POSTURES = 120_000
CUBES = 30  # along the workspace's longest side


class Workspace:
    """``measures`` are the errors that this model can show, the most telling first."""

    def __init__(self, solver: Solver) -> None:
        model = self._model = solver.model
        studied = model.learned is not None and model.learned.study is not None
        offered = {MEASURED: studied, NETWORK: model.network, LATTICE: model.chain, SPACING: not model.chain}
        self.measures = [name for name, known in offered.items() if known]
        self.errors = cache(self._errors)
        self._solvers = {NETWORK: solver, LATTICE: Solver(replace(model, network=None))}

    def _errors(self, measure: str, code: int | None) -> tuple[Array, Array]:
        """Points (N, 3) and metres (N,). With a code, only the points that it reaches."""
        model = self._model
        if measure == SPACING:
            return _gaps(model)
        if measure == MEASURED:
            assert model.chain and model.learned and model.learned.study
            joints = model.learned.study.pairs.joints
            chosen = _has_code(model, joints, code)
            return model.chain.fingertips(joints[chosen]), model.learned.study.errors[chosen]
        points = _reachable(model, code)
        demanded = code if measure == NETWORK else None  # the lattice's step takes no code
        return _binned(
            model, points, self._solvers[measure].solve_many(points, refine=False, code=demanded).error
        )


def _has_code(model: Model, joints: Array, code: int | None) -> Array:
    assert model.chain
    return np.full(len(joints), True) if code is None else Codes.of(model.chain).code(joints) == code


def _reachable(model: Model, code: int | None) -> Array:
    assert model.chain
    joints = np.random.default_rng(1).uniform(*model.chain.span, (POSTURES, len(model.joint_names)))
    joints = joints[Clearance(model.chain, model.obstacles).clear(joints) & _has_code(model, joints, code)]
    return model.chain.fingertips(joints)


def _gaps(model: Model) -> tuple[Array, Array]:
    from scipy.spatial import KDTree

    nodes = np.unique(model.lattice.position.astype(float), axis=0)
    return _binned(model, nodes, KDTree(nodes).query(nodes, [min(2, len(nodes))])[0][:, 0])


def _binned(model: Model, points: Array, errors: Array) -> tuple[Array, Array]:
    """The mean point and mean error in each cube, so that the cloud is evenly dense."""
    cubes = np.floor((points - model.lattice.grid.corner) / cube_side(model)) @ [1e6, 1e3, 1]
    _, owner, counts = np.unique(cubes, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(owner, column) / counts for column in (*points.T, errors)])
    return means[:, :3], means[:, 3]


def cube_side(model: Model) -> float:
    return float(np.ptp(model.lattice.position, axis=0).max()) / CUBES
