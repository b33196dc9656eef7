"""The atlas: a coarser lattice with many postures a cell, for goals that one posture a node cannot seed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ik_som_ros.errors import ModelError
from ik_som_ros.kernels.records import MAX_ANGLE, POSTURES, Array
from ik_som_ros.models.grid import Grid

CELLS = 14


@dataclass(frozen=True, eq=False)
class Atlas:
    grid: Grid
    postures: Array  # (pages, POSTURES, n) float32

    def __post_init__(self) -> None:
        if self.postures.ndim != 3 or self.postures.shape[1] != POSTURES or self.postures.dtype != np.float32:
            raise ModelError("the atlas has the wrong shape")
        if not np.abs(self.postures).max(initial=0) <= MAX_ANGLE:
            raise ModelError("the atlas holds impossible numbers")
        self.grid.check_rows(len(self.postures))

    @classmethod
    def of(cls, joints: Array, positions: Array) -> Atlas:
        """A cell keeps its first samples, which are well spread. One with too few takes the nearest."""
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
        return cls(grid.inherited(filled), joints[chosen].astype(np.float32))
