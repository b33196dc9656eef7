"""The atlas: a coarser lattice with many postures a cell, for goals that one posture a node cannot seed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ik_som_ros.errors import ModelError
from ik_som_ros.kernels import learning
from ik_som_ros.kernels.jit import COMPILED
from ik_som_ros.kernels.records import MAX_ANGLE, PAGE_FINGER, PAGE_JOINTS, POSTURES, Array
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.models.grid import Grid

CELLS = 14 if COMPILED else 2


@dataclass(frozen=True, eq=False)
class Atlas:
    """A page for each cell. Its rows are position (3), finger direction (3), quaternion (4) and joints.

    A number is ``zero + step × byte``: fine enough for a start, and small enough to stay in the CPU's cache.
    """

    grid: Grid
    pages: Array  # (pages, rows, POSTURES) int8
    zero: Array  # (rows,)
    step: Array  # (rows,)

    def __post_init__(self) -> None:
        rows = len(self.zero)
        shapes = (self.pages.shape[1:], self.zero.shape, self.step.shape)
        if shapes != ((rows, POSTURES), (rows,), (rows,)) or self.pages.dtype != np.int8:
            raise ModelError("the atlas has the wrong shape")
        if not (np.abs([self.zero, self.step]).max() <= MAX_ANGLE and self.step.min() > 1e-12):
            raise ModelError("the atlas holds impossible numbers")
        self.grid.check_rows(len(self.pages))

    @property
    def joint_count(self) -> int:
        return len(self.zero) - PAGE_JOINTS

    @classmethod
    def of(cls, chain: Chain, finger_axis: Array | None, joints: Array, positions: Array) -> Atlas:
        grid, chosen = _choose(positions)
        lower, upper = chain.span
        half_sides, units = grid.spacing * np.array(grid.rows.shape) / 2, np.ones(PAGE_JOINTS - PAGE_FINGER)
        zero = np.concatenate([grid.corner + half_sides, 0 * units, (lower + upper) / 2])
        half = np.concatenate([[half_sides.max()] * 3, units, (upper - lower) / 2])
        step = np.maximum(half, 1e-9) / 127

        arms, entries = chain.packed(), np.empty((*chosen.shape, len(zero)))
        arms["finger"] = 0.0 if finger_axis is None else finger_axis
        learning.page_entries(arms, joints[chosen.ravel()], entries.reshape(-1, len(zero)))
        pages = np.rint((entries - zero) / step).clip(-127, 127).astype(np.int8)
        return cls(grid, np.ascontiguousarray(pages.transpose(0, 2, 1)), zero, step)


def _choose(positions: Array) -> tuple[Grid, Array]:
    """A cell keeps its first samples, which are well spread. One with too few takes the nearest instead."""
    from scipy.spatial import KDTree

    grid = Grid.around(positions, CELLS)
    cells = np.ravel_multi_index(tuple(grid.places(positions).astype(int).T), grid.rows.shape)
    counts = np.bincount(cells, minlength=grid.rows.size)
    filled = (counts > 0).reshape(grid.rows.shape)
    counts = counts[counts > 0]
    slots = (np.cumsum(counts) - counts)[:, None] + np.arange(POSTURES) % counts[:, None]
    chosen = np.argsort(cells, kind="stable")[slots]
    sparse = counts < POSTURES
    tree = KDTree(positions, balanced_tree=False, compact_nodes=False)
    _, nearest = tree.query(grid.centres(np.argwhere(filled)[sparse]), POSTURES)
    chosen[sparse] = nearest % len(positions)
    return grid.inherited(filled), chosen
