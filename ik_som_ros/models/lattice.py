"""The lattice, and how it learns from joint/fingertip samples."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ik_som_ros.errors import ModelError
from ik_som_ros.kernels import learning
from ik_som_ros.kernels.records import MAX_COORDINATE, Array
from ik_som_ros.models.grid import Grid


@dataclass(frozen=True, eq=False)
class Lattice:
    """Five items a node: index, cell centre, a position really reached, its joints and its Jacobian."""

    grid: Grid
    index: Array  # (nodes, 3) int16
    position: Array  # (nodes, 3) float32
    joints: Array  # (nodes, n) float32
    jacobian: Array  # (nodes, n, 3) float32, from position to joints
    trust: float  # metres from a node's position within which its linear step means something

    def __post_init__(self) -> None:
        count, n = self.joints.shape
        shapes = (self.index.shape, self.position.shape, self.jacobian.shape)
        tables = (self.position, self.joints, self.jacobian, self.trust)
        if shapes != ((count, 3), (count, 3), (count, n, 3)):
            raise ModelError("the lattice's tables differ in size")
        if not all(np.abs(table).max(initial=0) < MAX_COORDINATE for table in tables) or self.trust <= 0:
            raise ModelError("the lattice holds impossible numbers")
        self.grid.check_rows(count)

    @property
    def centre(self) -> Array:
        return self.grid.centres(self.index)

    def restrained(self, longest: float) -> Lattice:
        """With no trusted step over ``longest`` in joint space. Near a singularity, one swings the arm."""
        left, gains, right = np.linalg.svd(self.jacobian, full_matrices=False)
        gains = np.minimum(gains, longest / self.trust)
        return replace(self, jacobian=((left * gains[:, None]) @ right).astype(np.float32))

    @classmethod
    def of(
        cls,
        grid: Grid,
        filled: Array,
        position: Array,
        joints: Array,
        velocity: Array,
        trust: float,
        units: Array | float,
    ) -> Lattice:
        """A row for each filled cell. ``velocity`` is the tip's for ``units`` of each joint."""
        tables = (position, joints, units * _invert(velocity, grid.spacing))
        index = np.argwhere(filled).astype(np.int16)
        position, joints, jacobian = (table.astype(np.float32) for table in tables)
        return cls(grid.inherited(filled), index, position, joints, jacobian, trust)


def _invert(velocity: Array, spacing: float) -> Array:
    """A damped pseudo-inverse, so that a step across a cell stays modest even at a singularity."""
    normal = velocity.transpose(0, 2, 1) @ velocity + (0.15 * spacing) ** 2 * np.eye(3)
    return velocity @ np.linalg.inv(normal)


def handicaps(
    joints: Array, velocity: Array, lower: Array, upper: Array, weights: tuple[float, float]
) -> Array:
    """What a sample gives away, in squared cells, for nearness to a limit and to a singularity."""
    from_middle = ((2 * joints - lower - upper) / np.maximum(upper - lower, 1e-9)) ** 2
    fourth = from_middle * from_middle
    near_limit = (fourth * fourth + 0.2 * from_middle).sum(axis=1)
    # The trace of (JJᵀ)⁻¹, from the cofactors of the normal matrix, is the joint travel that a step costs.
    x, y, z = velocity.transpose(2, 0, 1)
    xx, yy, zz, xy, xz, yz = (
        np.einsum("ij,ij->i", *pair) for pair in ((x, x), (y, y), (z, z), (x, y), (x, z), (y, z))
    )
    scale = float(np.mean(xx + yy + zz)) + 1e-30
    xx, yy, zz = xx + 1e-5 * scale, yy + 1e-5 * scale, zz + 1e-5 * scale
    minors = (yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy)
    determinant = xx * minors[0] - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    return weights[0] * near_limit + weights[1] * np.log(scale * sum(minors) / determinant)


def compete(grid: Grid, positions: Array, handicap: Array) -> tuple[Array, Array]:
    """Which cells some sample won, and each winner. A node keeps one real posture, never an average."""
    winners = np.full(grid.rows.shape, -1)
    learning.compete(grid.places(positions), handicap, np.full(winners.shape, np.inf), winners)
    return winners >= 0, winners[winners >= 0]
