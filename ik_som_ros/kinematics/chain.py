"""A serial chain: as drawn, or as learned, with servo curves and sag."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ik_som_ros.errors import InputError
from ik_som_ros.kernels import forward
from ik_som_ros.kernels.records import ARM, MAX_ANGLE, MAX_AXES, MAX_JOINTS, Array

TURN = 2 * np.pi


@dataclass(frozen=True, eq=False)
class Chain:
    """n joints drive m ≥ n axes (mimic joints add axes). Vary one with ``dataclasses.replace``.

    Axis a moves about or along its local z by ``curves[a] · (1, q, q², q³)``, q being joint ``variables[a]``.
    It sags by ``compliance[a] × z_a · (Σ_{k ≥ a} R_k moments[k]) × gravity``, taken in the rigid posture.
    """

    joint_names: tuple[str, ...]
    lower: Array  # (n,), −inf for a continuous joint
    upper: Array  # (n,)
    base_frame: str
    tip_frame: str
    axis_names: tuple[str, ...]  # (m,)
    origins: Array  # (m + 1, 4, 4): each axis in the moved frame before it; the last is the tip
    prismatic: Array  # (m,) bool
    variables: Array  # (m,) int
    curves: Array  # (m, 4)
    moments: Array  # (m, 3): a link's mass × its centre, plus all later mass × the next origin
    compliance: Array  # (m,)
    gravity: Array = field(default_factory=lambda: np.array([0.0, 0.0, -1.0]))

    def __post_init__(self) -> None:
        n, m = len(self.joint_names), len(self.axis_names)
        check_limits(self.joint_names, self.lower, self.upper)
        if not n <= m <= MAX_AXES:
            raise InputError(f"the chain has {m} moving joints with its mimics; the limit is {MAX_AXES}")
        layout = {
            "origins": (float, (m + 1, 4, 4)),
            "prismatic": (bool, (m,)),
            "variables": (int, (m,)),
            "curves": (float, (m, 4)),
            "moments": (float, (m, 3)),
            "compliance": (float, (m,)),
            "gravity": (float, (3,)),
        }
        for name, (kind, shape) in layout.items():
            values = np.asarray(getattr(self, name))
            if (values.dtype, values.shape) != (kind, shape) or not (np.abs(values) < MAX_ANGLE).all():
                raise InputError(f"the chain's {name} must be ordinary {kind.__name__}s, of shape {shape}")
        if set(self.variables.tolist()) != set(range(n)):
            raise InputError("each of the chain's joints must drive an axis, and each axis have a joint")
        for j in self.variables[self.prismatic & np.isinf(self.upper)[self.variables]]:
            raise InputError(f"joint {self.joint_names[j]} drives a slide, so it needs limits")

    @classmethod
    def rigid(cls, joint_names: tuple[str, ...], origins: Array, **fields: Any) -> Chain:
        """A chain with one ideal revolute axis a joint and no sag, unless ``fields`` say otherwise."""
        m = len(origins) - 1
        defaults: dict[str, Any] = {
            "base_frame": "base",
            "tip_frame": "tip",
            "axis_names": joint_names,
            "prismatic": np.zeros(m, bool),
            "variables": np.arange(m),
            "curves": np.tile([0.0, 1.0, 0.0, 0.0], (m, 1)),
            "moments": np.zeros((m, 3)),
            "compliance": np.zeros(m),
        }
        return cls(joint_names, origins=origins, **(defaults | fields))

    @cached_property
    def sliding(self) -> Array:
        """Which joints are in metres."""
        return np.bincount(self.variables, ~self.prismatic) == 0

    @cached_property
    def length(self) -> float:
        """From the first joint to the tip along the links, slides included: the arm's scale, in metres."""
        slides = (self.upper - self.lower)[self.sliding].sum()
        return max(float(np.linalg.norm(self.origins[1:, :3, 3], axis=1).sum() + slides), 1e-6)

    @cached_property
    def wraps(self) -> Array:
        """Which joints have a whole turn of travel, after which the arm is exactly as before."""
        gain = self.curves[:, 1]
        irregular = self.prismatic | (gain != np.rint(gain)) | self.curves[:, 2:].any(axis=1)
        return (np.bincount(self.variables, irregular) == 0) & (self.upper - self.lower >= TURN)

    @cached_property
    def span(self) -> tuple[Array, Array]:
        """Finite bounds that hold every distinct posture: the limits, cut to one turn where they repeat."""
        cut = self.wraps | np.isinf(self.upper - self.lower)
        start = np.where(cut, np.clip(-np.pi, self.lower, self.upper - TURN), self.lower)
        return start, np.where(cut, np.minimum(start + TURN, self.upper), self.upper)

    def packed(self) -> Array:
        """A new ``ARM`` record of this chain, for the kernels."""
        n, m = len(self.joint_names), len(self.axis_names)
        arms = pack_limits(self.lower, self.upper)
        arm = arms[0]
        arm["axes"], arm["length"], arm["sags"] = m, self.length, self.compliance.any()
        arm["unit"][:n] = np.where(self.sliding, self.length, 1.0)
        arm["turn"][:n] = TURN * self.wraps
        arm["origin"][: m + 1] = self.origins[:, :3]
        arm["variable"][:m] = self.variables
        arm["prismatic"][:m] = self.prismatic
        arm["curve"][:m] = self.curves
        arm["moment"][:m] = self.moments
        arm["compliance"][:m] = self.compliance
        arm["gravity"] = self.gravity
        return arms

    @cached_property
    def _arm(self) -> Array:
        return self.packed()

    def postures(self, joints: ArrayLike) -> Array:
        """Check one posture or many, and give them as the rows that kernels take."""
        n = len(self.joint_names)
        values = numbers(joints, "joints")
        if values.shape[-1:] != (n,):
            raise InputError(
                f"expected {n} joint values ({', '.join(self.joint_names)}), not shape {values.shape}"
            )
        if not (np.abs(values) <= MAX_ANGLE).all():
            raise InputError(f"joint values must be finite, not {values[~(np.abs(values) <= MAX_ANGLE)][0]}")
        return values.reshape(-1, n)

    def fingertips(self, joints: ArrayLike) -> Array:
        """The tip's position, (..., 3), for joints of shape (..., n)."""
        postures = self.postures(joints)
        out = np.empty((len(postures), 3))
        forward.fingertips(self._arm, postures, out)
        return out.reshape(*np.shape(joints)[:-1], 3)

    def frames(self, joints: ArrayLike) -> Array:
        """Each moved axis, then the tip, in the base frame: (..., m + 1, 4, 4)."""
        postures = self.postures(joints)
        out = np.zeros((len(postures), *self.origins.shape))
        out[..., 3, 3] = 1.0
        forward.frames(self._arm, postures, out)
        return out.reshape(*np.shape(joints)[:-1], *self.origins.shape)

    def default_finger_axis(self) -> Array:
        """The tip frame's axis closest to the direction of the last link that has a length."""
        frames = self.frames(np.clip(0.0, self.lower, self.upper))
        links = (frames[-1, :3, 3] - frames[:-1, :3, 3]) @ frames[-1, :3, :3]
        long_enough = links[np.linalg.norm(links, axis=1) > 0.02 * self.length]
        link = long_enough[-1] if len(long_enough) else np.array([0.0, 0.0, 1.0])
        nearest = np.abs(link).argmax()
        return np.eye(3)[nearest] * np.sign(link[nearest]) + 0.0


def numbers(values: Any, what: str) -> Array:
    """A writable C-ordered float copy of ``values``."""
    try:
        return np.array(values, float, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must be numbers, not {values!r:.80}") from error


def check_limits(joint_names: tuple[str, ...], lower: Array, upper: Array) -> None:
    """Refuse a set of joints that the kernels cannot hold."""
    n = len(joint_names)
    if not 1 <= n <= MAX_JOINTS:
        raise InputError(f"the arm has {n} joints; the limit is 1 to {MAX_JOINTS}")
    if len(set(joint_names)) != n or np.shape(lower) != (n,) or np.shape(upper) != (n,):
        raise InputError("each joint needs a name of its own, a lower and an upper limit")
    for name, low, high in zip(joint_names, lower, upper, strict=True):
        if not (-MAX_ANGLE <= low <= high <= MAX_ANGLE or (low, high) == (-np.inf, np.inf)):
            raise InputError(f"joint {name} has unusable limits, {low} to {high}")


def pack_limits(lower: Array, upper: Array) -> Array:
    """An ``ARM`` record with joints and no kinematics."""
    arms, n = np.zeros(1, ARM), len(lower)
    arms["joints"] = n
    arms["lower"][0, :n], arms["upper"][0, :n], arms["unit"] = lower, upper, 1.0
    return arms


def z_onto(axis: Array) -> Array:
    """A 4 × 4 rotation that takes z to the unit vector ``axis``."""
    helper = np.eye(3)[np.abs(axis).argmin()]
    x = helper - axis * (helper @ axis)
    x /= np.linalg.norm(x)
    rotation = np.eye(4)
    rotation[:3, :3] = np.column_stack([x, np.cross(axis, x), axis])
    return rotation
