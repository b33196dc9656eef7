"""Configuration codes: which way each of joints 3..N bends, read as a binary number, joint 3 first."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from ik_som_ros.kernels.branches import codes_of
from ik_som_ros.kernels.records import Array
from ik_som_ros.kinematics.chain import Chain


@dataclass(frozen=True, eq=False)
class Codes:
    """A joint's bit is 1 over the half turn that starts at its ``straight`` angle.

    That is the angle at which the links before and after it line up, seen along its axis. A joint that twists
    or slides has no two ways to bend, and its bit is always 0.
    """

    bits: Array  # (n,) each joint's value in the code, or 0
    straight: Array  # (n,) radians
    possible: tuple[int, ...]  # the codes that the joint limits allow

    @classmethod
    def of(cls, chain: Chain) -> Codes:
        n = len(chain.joint_names)
        bits, straight, choices = np.zeros(n, np.int64), np.zeros(n), []
        frames = chain.frames(np.zeros(n))
        for j in range(2, n):
            axis = int(np.flatnonzero(chain.variables == j)[0])
            bend = None if chain.prismatic[axis] else _bend(frames, axis, chain.length)
            if bend is None:
                continue
            bits[j] = 1 << (n - 1 - j)
            straight[j] = round(-bend * np.sign(chain.curves[axis, 1]), 9)
            lower, upper = (bound[j] - straight[j] for bound in chain.span)
            halves = range(int(np.floor(lower / np.pi + 1e-6)), int(np.floor(upper / np.pi - 1e-6)) + 1)
            choices.append({int(bits[j]) * (1 - half % 2) for half in halves[:2]} or {int(bits[j])})
        return cls(bits, straight, tuple(sorted(map(sum, product(*choices)))))

    def code(self, joints: ArrayLike) -> Array:
        """λ for each row of ``joints``, or for its one posture."""
        postures = np.ascontiguousarray(joints, float).reshape(-1, len(self.bits))
        codes = np.empty(len(postures), np.int64)
        codes_of(self.bits, self.straight, postures, codes)
        return codes


def _bend(frames: Array, axis: int, length: float) -> float | None:
    """The angle about the axis from the link before it to the link after, if both stand out from it."""
    offsets = (frames[:, :3, 3] - frames[axis, :3, 3]) @ frames[axis, :3, :3]
    before = [-offset for offset in offsets[:axis][::-1] if np.linalg.norm(offset) > 0.03 * length]
    after = [offset for offset in offsets[axis + 1 :] if np.hypot(*offset[:2]) > 0.03 * length]
    links = [link for link in before[:1] + after[:1] if np.hypot(*link[:2]) > 0.4 * np.linalg.norm(link)]
    if len(links) < 2:
        return None
    return float(np.angle(complex(*links[1][:2]) / complex(*links[0][:2])))
