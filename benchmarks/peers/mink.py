"""mink's look-at task, on MuJoCo: one quadratic programme a step."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product

import mink
import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.arms import Arm, words
from benchmarks.peers.restarts import starts
from benchmarks.racing import Contender
from ik_som_ros.kernels.records import Array


def variants(arm: Arm, kind: str) -> Iterator[Contender]:
    model = _model(arm)
    for steps, damping in product((12, 25), (0.1, 0.01, 1.0)):
        yield _contender(arm, model, steps, damping)


def _placement(pose: Array) -> str:
    return (
        f'pos="{words(pose[:3, 3])}" quat="{words(np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), 1))}"'
    )


def _model(arm: Arm) -> mujoco.MjModel:
    xml = f'<site name="tip" {_placement(arm.chain.origins[-1])}/>'
    for origin, limits in zip(arm.chain.origins[-2::-1], np.transpose(arm.limits)[::-1], strict=True):
        mass = '<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>'
        xml = f'<body {_placement(origin)}>{mass}<joint range="{words(limits)}"/>{xml}</body>'
    return mujoco.MjModel.from_xml_string(
        f'<mujoco><compiler angle="radian"/><worldbody>{xml}</worldbody></mujoco>'
    )


def _contender(arm: Arm, model: mujoco.MjModel, steps: int, damping: float) -> Contender:
    finger, configuration = arm.chain.default_finger_axis(), mink.Configuration(model)
    tasks = [mink.LookAtTask("tip", "site", axis=finger, lm_damping=damping)]
    limits, cold = [mink.ConfigurationLimit(model)], list(starts(arm, steps)[:20])
    # Views of MuJoCo's state. The finger lies along one of the tip's axes.
    tip = configuration.data.site_xpos[0]
    axis, sign = configuration.data.site_xmat[0, np.abs(finger).argmax() :: 3], float(finger.sum())

    def aims(point: Array) -> bool:
        (x, y, z), (u, v, w) = (point - tip).tolist(), axis.tolist()
        miss = math.hypot(y * w - z * v, z * u - x * w, x * v - y * u)
        return miss <= min(1e-5, 1e-4 * sign * (x * u + y * v + z * w))

    def solve(point: Array) -> Array | None:
        tasks[0].set_target(point)
        for start in cold:
            configuration.update(start)
            for _ in range(steps):
                velocity = mink.solve_ik(configuration, tasks, 1.0, "daqp", 1e-8, limits=limits)
                configuration.integrate_inplace(velocity, 1.0)
                if aims(point):
                    return configuration.q
        return None

    return Contender("mink", lambda problems: list(problems.points), solve)
