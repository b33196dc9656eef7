"""Starting postures for peers that leave restarting to their caller."""

from __future__ import annotations

from benchmarks.arms import Arm
from ik_som_ros.kernels.records import Array

STEPS_IN_ALL = 3000


def starts(arm: Arm, steps_a_try: int) -> Array:
    """Mid-range, then random postures drawn beforehand."""
    postures = arm.postures(STEPS_IN_ALL // steps_a_try, seed=99)
    postures[0] = arm.middle
    return postures
