"""The ways in which a real arm may differ from its drawing, as one vector of numbers."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import Polynomial
from scipy.spatial.transform import Rotation

from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.samples import Samples

DEGREE = np.pi / 180
SLIDE_PER_RADIAN = 0.1  # of the arm's length: how far a slide errs where a servo errs by a radian
CURVE_TERMS = ("zero", "gain", "bow", "ripple")


@dataclass(frozen=True)
class Group:
    """Corrections of one kind. The data may scale their expected size by ``least`` to ``most``."""

    stage: str
    columns: slice
    least: float
    most: float


class Corrections:
    """Lays out the vector, turns it into a chain, and differentiates the fingertip by it.

    ``widths`` is each correction's expected size on a printed arm. A width of zero pins it to the drawing.
    The first six are a step of the sensor's pose, which the fit keeps apart from the chain.
    """

    def __init__(self, drawing: Chain, joints: np.ndarray, *, drawn: bool = True) -> None:
        """``drawn`` is false for a chain found from the pairs, whose geometry and gravity are guesses."""
        self.drawing = drawing
        self._middle, self._half = (values[drawing.variables] for values in _travel(drawing, joints))
        self._powers = np.array([_powers(*ends) for ends in zip(self._middle, self._half, strict=True)])
        self._moments = _rod_moments(drawing)
        self.groups: dict[str, Group] = {}
        self.widths = np.empty(0)
        self._lay_out(~barely_moved(drawing, joints), drawn)

    def _lay_out(self, moved: np.ndarray, drawn: bool) -> None:
        chain, length = self.drawing, self.drawing.length
        m, driven = len(chain.axis_names), moved[chain.variables]
        angle = DEGREE * np.where(chain.prismatic, SLIDE_PER_RADIAN * length, 1.0) * driven
        weight = np.linalg.norm(self._moments, axis=1)
        load = np.maximum(np.cumsum(weight[::-1])[::-1], 0.02 * weight.sum() + 1e-12)
        self._add("pose", "placement", np.array([length] * 3 + [1.0] * 3) * drawn)
        if drawn:
            self._add("tip", "placement", np.full(3, 0.05 * length), 0.05, 20)
            self._add("shift", "link geometry", np.full(3 * m, 0.003 * length), 0.02, 10)
            self._add("tilt", "link geometry", np.full(2 * m, DEGREE), 0.01, 5)
        else:
            self._add("tip", "placement", np.full(3, 0.1 * length))
            self._add("shift", "placement", np.tile([0.1 * length, 0.1 * length, 0.0], m))
            self._add("tilt", "placement", np.full(2 * m, 0.2))
        self._add("zero", "joint zeros", 3 * angle * drawn, 0.01, 20)
        self._add("gain", "servo curves", 0.03 * self._half * np.abs(chain.curves[:, 1]) * driven, 0.01, 10)
        self._add("bow", "servo curves", 1.5 * angle, 0.01, 5)
        self._add("compliance", "sag", 3 * DEGREE * ~chain.prismatic * driven / load, 0.01, 5)
        self._add("moments", "sag", np.repeat(0.15 * weight + 0.01 * weight.max(), 3), 0.3, 5)
        self._add("gravity", "sag", np.full(3, 0.05 if drawn else 1.0))
        play = 0.3 * DEGREE * np.where(chain.sliding, SLIDE_PER_RADIAN * length, 1.0)
        self._add("backlash", "backlash", play * moved, 0.01, 10)
        self._add("ripple", "smooth residual", 0.5 * angle, 0.01, 5)

    def _add(self, name: str, stage: str, widths: np.ndarray, least: float = 1, most: float = 1) -> None:
        start = len(self.widths)
        self.groups[name] = Group(stage, slice(start, start + len(widths)), least, most)
        self.widths = np.concatenate([self.widths, widths])

    def part(self, values: np.ndarray, name: str) -> np.ndarray:
        """A view of one group's numbers."""
        return values[self.groups[name].columns]

    def within(self, *stages: str) -> np.ndarray:
        """Which corrections belong to these stages."""
        mask = np.zeros(len(self.widths), bool)
        for group in self.groups.values():
            mask[group.columns] = group.stage in stages
        return mask

    def chain(self, values: np.ndarray) -> Chain:
        """The drawing, corrected."""
        drawing, m = self.drawing, len(self.drawing.axis_names)
        shifts = np.vstack([self.part(values, "shift").reshape(m, 3), self.part(values, "tip")])
        terms = np.array([self.part(values, name) for name in CURVE_TERMS])
        gravity = drawing.gravity + self.part(values, "gravity")
        return replace(
            drawing,
            origins=drawing.origins @ transforms(shifts, self._tilts(values)),
            curves=drawing.curves + np.einsum("ta,atp->ap", terms, self._powers),
            moments=self._moments + self.part(values, "moments").reshape(m, 3),
            compliance=self.part(values, "compliance").copy(),
            gravity=gravity / np.linalg.norm(gravity),
        )

    def _tilts(self, values: np.ndarray) -> np.ndarray:
        tilts = np.zeros((len(self.drawing.origins), 3))
        tilts[:-1, :2] = self.part(values, "tilt").reshape(-1, 2)
        return tilts

    def jacobian(self, values: np.ndarray, pairs: Samples, wanted: np.ndarray) -> np.ndarray:
        """(N, 3, P): the fingertip's derivative in the base frame, at least in the ``wanted`` columns.

        How a correction changes the sag is left out. It is a few percent of the correction's own effect.
        """
        chain = self.chain(values)
        frames = chain.frames(pairs.joints)
        turned, tip = frames[:, :-1, :3, :3], frames[:, -1, :3, 3]
        axes, levers = turned[..., 2], tip[:, None] - frames[:, :-1, :3, 3]
        speeds = np.where(chain.prismatic[:, None], axes, np.cross(axes, levers))
        parents = np.concatenate([np.broadcast_to(np.eye(4), frames[:, :1].shape), frames[:, :-2]], axis=1)
        mount_axes = (parents[..., :3, :3] @ self.drawing.origins[:-1, :3, :3]).swapaxes(-1, -2)
        mount_levers = tip[:, None] - (parents[..., :3, :] @ chain.origins[:-1, :, 3:])[..., 0]
        tilt_axes = _turn_rates(self._tilts(values)[:-1])[:, :2] @ mount_axes
        spins = np.cross(np.eye(3), tip[:, None])
        rows = {
            "pose": np.concatenate([np.broadcast_to(np.eye(3), spins.shape), spins], axis=1),
            "tip": frames[:, -1, :3, :3].swapaxes(-1, -2),
            "shift": mount_axes,
            "tilt": np.cross(tilt_axes, mount_levers[:, :, None]),
        }
        if wanted[~self.within("placement")].any():
            rows |= self._servo_rows(chain, pairs, speeds) | _sag_rows(chain, turned, speeds)
            rows["gravity"] /= np.linalg.norm(self.drawing.gravity + self.part(values, "gravity"))
        jacobian = np.zeros((len(tip), 3, len(self.widths)))
        for name, row in rows.items():
            jacobian[..., self.groups[name].columns] = row.reshape(len(tip), -1, 3).swapaxes(1, 2)
        return jacobian

    def _servo_rows(self, chain: Chain, pairs: Samples, speeds: np.ndarray) -> dict[str, np.ndarray]:
        position = (pairs.joints[:, chain.variables] - self._middle) / self._half
        rows = {name: speeds * position[..., None] ** power for power, name in enumerate(CURVE_TERMS)}
        drives = np.eye(len(chain.joint_names))[:, chain.variables] * self.drawing.curves[:, 1]
        return rows | {"backlash": -(drives @ speeds) * pairs.approach[..., None]}


def _sag_rows(chain: Chain, turned: np.ndarray, speeds: np.ndarray) -> dict[str, np.ndarray]:
    """Axis a sags by c_a z_a · (M_a × g), where M_a sums the moments from a on."""
    axes = turned[..., 2]
    carried = np.cumsum(np.einsum("naij,aj->nai", turned, chain.moments)[:, ::-1], axis=1)[:, ::-1]
    yielding = speeds * chain.compliance[:, None]
    by_moment = np.cumsum(np.cross(chain.gravity, axes)[..., None] * yielding[:, :, None], axis=1)
    by_gravity = np.cross(axes, carried)
    return {
        "compliance": speeds * (by_gravity @ chain.gravity)[..., None],
        "moments": turned.swapaxes(-1, -2) @ by_moment,
        "gravity": (np.eye(3) - np.outer(chain.gravity, chain.gravity))
        @ by_gravity.swapaxes(1, 2)
        @ yielding,
    }


def _turn_rates(turns: np.ndarray) -> np.ndarray:
    """Row i is the spin that a change in component i of a rotation vector gives: SO(3)'s left Jacobian."""
    angle = np.linalg.norm(turns, axis=1)[:, None, None] + 1e-6
    once = np.cross(turns[:, None], np.eye(3))
    return (
        np.eye(3) + (1 - np.cos(angle)) / angle**2 * once + (angle - np.sin(angle)) / angle**3 * once @ once
    )


def transforms(shifts: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """4 × 4 transforms from translations and rotation vectors."""
    result = np.zeros((*shifts.shape[:-1], 4, 4))
    result[..., :3, :3] = Rotation.from_rotvec(turns).as_matrix()
    result[..., :3, 3], result[..., 3, 3] = shifts, 1.0
    return result


def barely_moved(chain: Chain, joints: np.ndarray) -> np.ndarray:
    """Which joints moved too little in these postures to show anything of their servos."""
    least = 3 * DEGREE * np.where(chain.sliding, SLIDE_PER_RADIAN * chain.length, 1.0)
    return np.ptp(joints, axis=0) < least


def _travel(chain: Chain, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each joint's travel and half its extent. An unlimited joint is judged by its pairs."""
    limited = np.isfinite(chain.lower)
    low = np.where(limited, chain.lower, joints.min(axis=0))
    high = np.where(limited, chain.upper, joints.max(axis=0))
    return (low + high) / 2, np.maximum((high - low) / 2, np.where(limited, 0.01, np.pi / 2))


def _powers(middle: float, half: float) -> np.ndarray:
    """Row t holds the coefficients in q of ((q − middle) / half)^t."""
    position = Polynomial([-middle / half, 1 / half])
    return np.array([np.pad((position**power).coef, (0, 3 - power)) for power in range(4)])


def _rod_moments(chain: Chain) -> np.ndarray:
    """A first guess at the arm's mass: every link is a uniform rod."""
    links = chain.origins[1:, :3, 3]
    masses = np.linalg.norm(links, axis=1)
    return links * (np.cumsum(masses[::-1])[::-1] - masses / 2)[:, None]
