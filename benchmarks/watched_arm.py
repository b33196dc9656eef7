"""A simulated printed arm under a tracker: it gives pairs, and says where a model's answers really land."""

from __future__ import annotations

import numpy as np

from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.samples import Samples
from ik_som_ros.simulation.printed_arm import Flaws, PrintedArm
from ik_som_ros.simulation.tracker import Tracker
from ik_som_ros.solver import Solver

SENSOR = "tracker"


class WatchedArm:
    """By default its servos repeat perfectly, and the tracker has 1 mm of noise and 5% wild readings."""

    def __init__(self, chain: Chain, seed: int, flaws: Flaws | None = None, **tracker: float) -> None:
        self.chain = chain
        self.arm = PrintedArm(chain, seed, flaws or Flaws().repeatable())
        self.tracker = Tracker(seed, **tracker)
        self.random = np.random.default_rng([seed, 3])

    def postures(self, count: int) -> np.ndarray:
        return self.random.uniform(*self.chain.span, (count, len(self.chain.joint_names)))

    def pairs(self, postures: int | np.ndarray, frame: str = SENSOR) -> Samples:
        joints = self.postures(postures) if isinstance(postures, int) else postures
        return Samples(self.chain.joint_names, joints, self.tracker.measure(self.arm.landing(joints)), frame)

    def misses(self, solver: Solver, frame: str, count: int = 1000) -> np.ndarray:
        """For targets that the true arm reaches, given in its base frame or else in the tracker's.

        Every target counts. One that the solver cannot reach counts with the nearest posture that it found.
        """
        seen = np.asarray if frame == self.chain.base_frame else self.tracker.exact
        targets = seen(self.arm.landing(self.postures(count)))
        joints = solver.solve_many(targets, frame=frame).joints
        return np.linalg.norm(seen(self.arm.landing(joints)) - targets, axis=1)
