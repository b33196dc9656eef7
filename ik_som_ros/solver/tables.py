"""Lay a model out for the kernels."""

from __future__ import annotations

from typing import Any

import numpy as np

from ik_som_ros.kernels.records import Tables
from ik_som_ros.kinematics.chain import pack_limits
from ik_som_ros.kinematics.codes import Codes
from ik_som_ros.kinematics.obstacles import Clearance
from ik_som_ros.models.grid import Grid
from ik_som_ros.models.model import Model


def lay_out(model: Model, codes: Codes) -> Tables:
    n, lattice, atlas = len(model.joint_names), model.lattice, model.atlas
    arms = (
        Clearance(model.chain, model.obstacles).packed
        if model.chain
        else pack_limits(model.lower, model.upper)
    )
    arm = arms[0]
    arm["trust"], arm["bit"][:n], arm["straight"][:n] = lattice.trust, codes.bits, codes.straight
    if model.finger_axis is not None:
        arm["finger"] = model.finger_axis

    # Each cell gets its own copy of its node, in one row, so that a solve waits for memory only once.
    steps = np.concatenate([lattice.joints[..., None], lattice.jacobian], axis=2).reshape(-1, 4 * n)
    nodes = np.concatenate([lattice.position, steps], axis=1, dtype=np.float32)
    page_of_cell, pages = np.zeros(0, np.int32), np.zeros((0, 0, 0), np.int8)
    if atlas:
        page_of_cell, pages = _place(arm["atlas"], atlas.grid), atlas.pages.copy()
        arm["page_zero"][: len(atlas.zero)], arm["page_step"][: len(atlas.step)] = atlas.zero, atlas.step
    weights = np.zeros((0, 0, 0), np.float32)
    if model.network:
        arms["network"], weights = model.network.packed()
    return Tables(arms, nodes[_place(arm["lattice"], lattice.grid)], page_of_cell, pages, weights)


def _place(record: Any, grid: Grid) -> Any:
    record["corner"], record["spacing"], record["cells"] = grid.corner, grid.spacing, grid.rows.shape
    return grid.rows.flatten()
