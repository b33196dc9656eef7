"""The arm as it came off the printer: not quite its drawing.

Its kinematics and sag are written here afresh, so that the code that learns an arm shares nothing with
the arm it is tested on.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ik_som_ros.errors import InputError

if TYPE_CHECKING:
    from ik_som_ros.kinematics.chain import Chain

DOWN = np.array([0.0, 0.0, -1.0])
SERVO_MASS = 0.15  # as metres of link: a servo weighs as much as 15 cm of print
SAG_ROUNDS = 3


@dataclass(frozen=True)
class Flaws:
    """How far the arm is from its drawing. The first five are standard deviations. Zero means off."""

    link_offset: float = 0.002  # m, along each axis of each link
    link_tilt: float = math.radians(1)  # about each axis of each link
    zero: float = math.radians(3)
    gain: float = 0.03
    curvature: float = math.radians(1)  # the bow in a servo's response, one radian from its centre
    sag: float = math.radians(2.5)  # about what a joint gives with all that it carries stretched out level
    backlash: float = math.radians(0.5)  # total play
    deadband: float = math.radians(0.18)  # total width: 2 µs on a 180° servo
    resolution: float = math.radians(0.09)  # 1 µs
    lag: float = 0.05  # s, the servos' time constant
    top_speed: float = 6.0  # rad/s

    def repeatable(self) -> Flaws:
        """The same shape, with servos that always land in the same place."""
        return replace(self, backlash=0.0, deadband=0.0, resolution=0.0, lag=0.0)


def rotation(vector: np.ndarray) -> np.ndarray:
    """The rotation matrix of a rotation vector, by Rodrigues' formula."""
    angle = float(np.linalg.norm(vector))
    x, y, z = vector / (angle or 1.0)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross


class PrintedArm:
    """A seeded, imperfect copy of a chain of revolute joints. Positions are in the base frame."""

    def __init__(self, chain: Chain, seed: int = 0, flaws: Flaws | None = None) -> None:
        if chain.prismatic.any():
            raise InputError("the simulated arm has only turning joints, and this chain has a sliding one")
        self.joint_names = tuple(chain.joint_names)
        self.flaws = flaws = flaws or Flaws()
        count = len(chain.axis_names)
        random = np.random.default_rng([seed, 1])
        self._links = chain.origins.copy()
        # A mimic joint is one more axis, geared to the joint that it follows.
        self._drivers, self._offsets, self._ratios = chain.variables, chain.curves[:, 0], chain.curves[:, 1]
        for link in self._links:
            link[:3, 3] += random.normal(0, flaws.link_offset, 3)
            link[:3, :3] = link[:3, :3] @ rotation(random.normal(0, flaws.link_tilt, 3))
        self._centre = np.mean(chain.span, axis=0)[self._drivers]
        self._zero, self._gain, self._bow = random.normal(
            0, [[flaws.zero], [flaws.gain], [flaws.curvature]], (3, count)
        )
        self._lengths = np.linalg.norm(self._links[1:, :3, 3], axis=1)
        self._tip_masses = np.append(np.full(count - 1, SERVO_MASS), 0.0)
        self._compliance = flaws.sag * random.uniform(0.7, 1.3, count) / self._greatest_torques()
        self.place(np.clip(0.0, chain.lower, chain.upper))

    def place(self, joints: ArrayLike) -> None:
        """Put the arm in a posture by hand."""
        self._goal = np.array(joints, dtype=float)
        self._motor = self._goal.copy()
        self._horn = self._goal.copy()

    def step(self, commanded: ArrayLike, seconds: float) -> None:
        """Let the servos chase the commanded angles for a while."""
        flaws = self.flaws
        wanted = np.asarray(commanded, dtype=float)
        if flaws.resolution:
            wanted = np.round(wanted / flaws.resolution) * flaws.resolution
        self._goal = np.clip(self._goal, wanted - flaws.deadband / 2, wanted + flaws.deadband / 2)
        travel = self._goal - self._motor
        if flaws.lag:
            limit = flaws.top_speed * seconds
            travel = np.clip(-math.expm1(-seconds / flaws.lag) * travel, -limit, limit)
        self._motor = self._motor + travel
        self._horn = np.clip(self._horn, self._motor - flaws.backlash / 2, self._motor + flaws.backlash / 2)

    def move(self, commanded: ArrayLike) -> np.ndarray:
        """Go straight to the commanded angles, settle, and return the fingertip."""
        self.step(commanded, math.inf)
        return self.fingertip

    @property
    def shafts(self) -> np.ndarray:
        """The angles that the servos' own encoders would read."""
        return self._motor.copy()

    @property
    def fingertip(self) -> np.ndarray:
        return self.landing(self._horn)

    def landing(self, commanded: ArrayLike) -> np.ndarray:
        """Where perfectly repeatable servos would put the fingertip, for one posture or many."""
        joints = np.asarray(commanded, dtype=float)[..., self._drivers]
        from_centre = joints - self._centre
        turned = joints + self._zero + self._gain * from_centre + self._bow * from_centre**2
        angles = unloaded = self._offsets + self._ratios * turned
        for _ in range(SAG_ROUNDS):  # Sagging shifts the load, so seek the equilibrium.
            angles = unloaded + self._compliance * self._torques(*self._skeleton(angles))
        return self._skeleton(angles)[0][..., -1, :]

    def _skeleton(self, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The joints' positions followed by the fingertip's, and the joints' axes."""
        turns = np.broadcast_to(np.eye(4), (*angles.shape, 4, 4)).copy()
        turns[..., 0, 0] = turns[..., 1, 1] = np.cos(angles)
        turns[..., 1, 0] = np.sin(angles)
        turns[..., 0, 1] = -turns[..., 1, 0]
        frames = [np.broadcast_to(self._links[0], (*angles.shape[:-1], 4, 4))]
        for joint, link in enumerate(self._links[1:]):
            frames.append(frames[-1] @ turns[..., joint, :, :] @ link)
        stacked = np.stack(frames, axis=-3)
        return stacked[..., :3, 3], stacked[..., :-1, :3, 2]

    def _torques(self, points: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """Gravity's torque on each joint. A link is a uniform rod with the next servo at its end."""
        starts, ends = points[..., :-1, :], points[..., 1:, :]
        moments = self._lengths[:, None] * (starts + ends) / 2 + self._tip_masses[:, None] * ends
        carried_moment = np.cumsum(moments[..., ::-1, :], axis=-2)[..., ::-1, :]
        carried_mass = np.cumsum((self._lengths + self._tip_masses)[::-1])[::-1]
        return np.sum(np.cross(carried_moment - carried_mass[:, None] * starts, DOWN) * axes, axis=-1)

    def _greatest_torques(self) -> np.ndarray:
        greatest = []
        for joint in range(len(self._lengths)):
            lengths, ends = self._lengths[joint:], np.cumsum(self._lengths[joint:])
            greatest.append(lengths @ (ends - lengths / 2) + self._tip_masses[joint:] @ ends)
        # The floor keeps a stub of a last link, which is all error, from sagging like a whole arm.
        return np.maximum(greatest, 0.02 * greatest[0])
