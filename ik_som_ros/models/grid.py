"""A box of equal cubic cells over the workspace."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ik_som_ros.errors import ModelError
from ik_som_ros.kernels.records import MAX_COORDINATE, Array

MAX_CELLS = 128  # along the longest side


@dataclass(frozen=True, eq=False)
class Grid:
    """``rows[i, j, k]`` is the row of a table that serves the cell."""

    corner: Array  # (3,)
    spacing: float
    rows: Array  # (Nx, Ny, Nz) int32

    def __post_init__(self) -> None:
        placed = self.corner.shape == (3,) and np.abs(self.corner).max() < MAX_COORDINATE
        sized = self.rows.ndim == 3 and self.rows.size and max(self.rows.shape) <= MAX_CELLS + 2
        if not (placed and sized and self.rows.dtype == np.int32 and 1e-12 < self.spacing < MAX_COORDINATE):
            raise ModelError("a grid has an impossible place or size")

    @classmethod
    def around(cls, positions: Array, cells: int) -> Grid:
        """An unfilled grid with ``cells`` along the longest side, and a spare cell beyond each face."""
        low, high = positions.min(axis=0), positions.max(axis=0)
        spacing = float((high - low).max() / cells)
        shape = np.minimum(np.floor((high - low) / spacing).astype(int) + 1, cells) + 2
        return cls((low + high - spacing * shape) / 2, spacing, np.zeros(shape, np.int32))

    def places(self, positions: Array) -> Array:
        """Positions in cells from the corner."""
        return (positions - self.corner) / self.spacing

    def centres(self, indices: Array) -> Array:
        return self.corner + (indices + 0.5) * self.spacing

    def inherited(self, filled: Array) -> Grid:
        """Number the filled cells in order. An empty cell takes the row of the nearest filled one."""
        from scipy.ndimage import distance_transform_edt

        nearest = distance_transform_edt(~filled, return_distances=False, return_indices=True)
        numbered = np.cumsum(filled).reshape(filled.shape) - 1
        return Grid(self.corner, self.spacing, numbered[tuple(nearest)].astype(np.int32))

    def check_rows(self, count: int) -> None:
        if self.rows.min() < 0 or self.rows.max() >= count:
            raise ModelError("a cell points outside its table")
