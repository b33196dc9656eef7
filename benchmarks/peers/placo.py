"""placo: one quadratic programme a step."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

import numpy as np
import placo

from benchmarks.arms import Arm
from benchmarks.peers.restarts import starts
from benchmarks.racing import Contender
from ik_som_ros.kernels.records import Array

FLOATING_BASE = (0, 0, 0, 0, 0, 0, 1)  # leads placo's state


def variants(arm: Arm, kind: str) -> Iterator[Contender]:
    for steps, regularisation in product((12, 25), (1e-4, 1e-6, 1e-3)):
        yield _contender(arm, kind == "pose", steps, regularisation)


def _contender(arm: Arm, oriented: bool, steps: int, regularisation: float) -> Contender:
    robot = placo.RobotWrapper(str(arm.urdf), placo.Flags.ignore_collisions)
    solver = placo.KinematicsSolver(robot)
    solver.mask_fbase(True)
    solver.enable_joint_limits(True)
    solver.enable_velocity_limits(False)
    solver.add_regularization_task(regularisation)
    position = solver.add_position_task("tip", np.zeros(3))
    turn = solver.add_orientation_task("tip", np.eye(3)) if oriented else None
    if turn:
        turn.configure("turn", "soft", 0.1)
    cold = [np.concatenate([FLOATING_BASE, start]) for start in starts(arm, steps)]
    state, step, move = robot.state, solver.solve, robot.update_kinematics
    measure, error = position.update, position.error_norm

    def turned() -> bool:
        turn.update()
        return turn.error_norm() <= 1e-4

    def descend() -> bool:
        for _ in range(steps):
            step(True)
            move()
            measure()
            if error() <= 1e-5 and (not oriented or turned()):
                return True
        return False

    def solve(goal: tuple[Array, Array], last: Array | None = None) -> Array | None:
        position.target_world = goal[0]
        if oriented:
            turn.R_world_frame = goal[1]
        if last is not None and descend():  # the robot still stands at its last answer
            return state.q.copy()
        for start in cold:
            state.q = start
            move()
            try:
                if descend():
                    return state.q.copy()
            except RuntimeError:  # an infeasible programme
                continue
        return None

    return Contender(
        "placo",
        lambda problems: list(zip(problems.points, problems.rotations.copy(), strict=True)),
        solve,
        lambda answer: answer[len(FLOATING_BASE) :],
    )
