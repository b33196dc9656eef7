"""The network's sample library: one posture for each point and configuration code.

A code separates only the discrete branches. Among the postures that remain, the library keeps the one nearest
the middle of the code's own joint ranges.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ik_som_ros.kernels import learning
from ik_som_ros.kernels.records import Array
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.kinematics.codes import Codes
from ik_som_ros.kinematics.obstacles import Clearance

NEIGHBOURS = 24
ROUNDS = 8
ARRIVED = 1.001e-3  # of the arm's length: where the kernel that pulls a posture onto a point stops
# Joints 1 and 2 mostly aim the arm. Counting them fully would bend it differently in each direction, and the
# library would jump where one such way of bending overtakes another.
AIMING_WEIGHTS = (0.01, 0.1)


@dataclass(frozen=True, eq=False)
class Library:
    points: Array  # (N, 3): by forward kinematics on the joints
    codes: Array  # (N,)
    joints: Array  # (N, n)


def build_library(clearance: Clearance, size: int, random: np.random.Generator) -> Library:
    """From about ``size`` random postures, less those that touch an obstacle."""
    chain = clearance.chain
    codes = Codes.of(chain)
    ranges = [ranges_of(chain, codes, code) for code in codes.possible]
    # The root gives a code with narrow ranges fewer samples than the others, yet enough to learn from.
    shares = np.sqrt([np.prod(upper - lower + 1e-9) for lower, upper in ranges])
    counts = np.ceil(size * shares / shares.sum()).astype(int)
    parts = []
    for (lower, upper), count in zip(ranges, counts, strict=True):
        drawn = random.uniform(lower, upper, (count, len(lower)))
        parts.append(_Branch(clearance, lower, upper, drawn[clearance.clear(drawn)]).settled())
    joints = np.concatenate(parts)
    return Library(chain.fingertips(joints), np.repeat(codes.possible, [len(part) for part in parts]), joints)


def ranges_of(chain: Chain, codes: Codes, code: int) -> tuple[Array, Array]:
    """The limits, with each bending joint held to the widest half turn that has its bit of the code."""
    lower, upper = (bound.copy() for bound in chain.span)
    for j in np.flatnonzero(codes.bits):
        start = codes.straight[j] + (0.0 if code & codes.bits[j] else np.pi)
        starts = start + 2 * np.pi * (np.floor((lower[j] - start) / (2 * np.pi)) + np.arange(2))
        halves = np.clip([starts + 1e-7, starts + np.pi - 1e-7], chain.lower[j], chain.upper[j])
        lower[j], upper[j] = halves[:, np.ptp(halves, axis=0).round(6).argmax()]
    return lower, upper


class _Branch:
    """The postures of one code. Each gives way to any better one that reaches the same point."""

    def __init__(self, clearance: Clearance, lower: Array, upper: Array, joints: Array) -> None:
        self.clearance, self.joints = clearance, joints
        self.points = clearance.chain.fingertips(joints)
        self.lower, self.upper, self.middle = lower, upper, (lower + upper) / 2
        self.arms = clearance.packed.copy()
        self.arms["lower"][0, : len(lower)], self.arms["upper"][0, : len(lower)] = lower, upper
        self.units = self.arms["unit"][0, : len(lower)]
        self.weights = np.concatenate([AIMING_WEIGHTS, np.ones(len(lower))])[: len(lower)]

    def settled(self) -> Array:
        """Sliding towards the middle finds a local best, and neighbours pass on the best of those."""
        from scipy.spatial import KDTree

        count = len(self.joints)
        if count < NEIGHBOURS:
            return self.joints
        _, near = KDTree(self.points).query(self.points, NEIGHBOURS)
        for turn in range(ROUNDS):
            best = near[np.arange(count), self._cost(self.joints)[near].argmin(axis=1)]
            self._offer(self.joints[best])
            self._offer(self.joints[near[:, -1 - turn]])
            for share in (0.6, 0.2):
                self._offer(self.joints + share * self.weights * (self.middle - self.joints))
        return self.joints

    def _cost(self, joints: Array) -> Array:
        offsets = (joints - self.middle) / self.units
        return offsets**2 @ self.weights

    def _offer(self, starts: Array) -> None:
        chain, moved = self.clearance.chain, np.empty_like(starts)
        learning.pull(self.arms, starts, self.points, moved)
        rows = np.flatnonzero(self._cost(moved) < self._cost(self.joints))
        miss = np.linalg.norm(chain.fingertips(moved[rows]) - self.points[rows], axis=1)
        rows = rows[(miss <= ARRIVED * chain.length) & self.clearance.clear(moved[rows])]
        self.joints[rows] = moved[rows]
