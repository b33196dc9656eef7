"""Goals that are known to be feasible, and the check of an answer to them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.arms import Arm
from ik_som_ros.kernels.records import Array

ROUNDING = 1e-9  # by which two forward models, or a limit and a joint clamped to it, may differ


@dataclass(frozen=True, eq=False)
class Problems:
    """A goal for each row of ``postures``, which meets it. ``forward`` is independent of every solver."""

    arm: Arm
    kind: str  # reach, along, pose or aim
    postures: Array
    points: Array
    rotations: Array
    forward: Callable[[Array], Array]
    tolerance: float = 1e-5
    angle_tolerance: float = 1e-4

    @classmethod
    def at(
        cls, arm: Arm, kind: str, postures: Array, forward: Callable[[Array], Array] | None = None
    ) -> Problems:
        """An aim's target lies on the finger's ray, from 5 cm to 5 m ahead."""
        forward = forward or arm.poses
        poses = forward(postures)
        problems = cls(arm, kind, postures, poses[:, :3, 3].copy(), poses[:, :3, :3], forward)
        if kind != "aim":
            return problems
        ahead = 0.05 * 100 ** np.random.default_rng(0).random((len(postures), 1))
        return replace(problems, points=problems.points + ahead * problems.directions)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: slice | Array) -> Problems:
        return replace(
            self, postures=self.postures[rows], points=self.points[rows], rotations=self.rotations[rows]
        )

    @property
    def finger(self) -> Array:
        return self.arm.chain.default_finger_axis()

    @property
    def directions(self) -> Array:
        return self.rotations @ self.finger

    @property
    def quaternions(self) -> Array:
        return Rotation.from_matrix(self.rotations).as_quat()

    @property
    def matrices(self) -> Array:
        poses = np.tile(np.eye(4), (len(self), 1, 1))
        poses[:, :3, :3], poses[:, :3, 3] = self.rotations, self.points
        return poses

    def errors(self, answers: Array) -> tuple[Array, Array]:
        """Metres and radians. For an aim, the metres are from the ray to the target."""
        poses = self.forward(answers)
        gaps, fingers = self.points - poses[:, :3, 3], poses[:, :3, :3] @ self.finger
        if self.kind == "aim":
            return np.linalg.norm(np.cross(fingers, gaps), axis=1), _angles(fingers, gaps)
        distances = np.linalg.norm(gaps, axis=1)
        if self.kind == "along":
            return distances, _angles(fingers, self.directions)
        if self.kind == "pose":
            return distances, Rotation.from_matrix(
                poses[:, :3, :3] @ self.rotations.swapaxes(1, 2)
            ).magnitude()
        return distances, np.zeros(len(self))

    def met(self, answers: Array) -> Array:
        """Which rows meet their goal within the limits. A row of NaN is no answer."""
        lower, upper = self.arm.limits
        inside = ((lower - ROUNDING <= answers) & (answers <= upper + ROUNDING)).all(axis=1)
        distances, angles = self.errors(np.where(inside[:, None], answers, 0.0))
        return inside & (distances <= self.tolerance + ROUNDING) & (angles <= self.angle_tolerance + ROUNDING)


def _angles(a: Array, b: Array) -> Array:
    return np.arctan2(np.linalg.norm(np.cross(a, b), axis=1), (a * b).sum(axis=1))
