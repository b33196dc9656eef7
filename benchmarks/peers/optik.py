"""OptIK: SLSQP with restarts, in Rust."""

from __future__ import annotations

from collections.abc import Iterator

from optik import Robot, SolverConfig

from benchmarks.arms import Arm
from benchmarks.racing import Contender

SQUARED_ERROR = 1e-10


def variants(arm: Arm, kind: str) -> Iterator[Contender]:
    robot = Robot.from_urdf_file(str(arm.urdf), "base", "tip")
    robot.set_parallelism(1)
    # SLSQP's first step is as long as the gradient, so the scale of the weights matters.
    for scale in (1.0, 3.0):
        for weight in (0.0,) if kind == "reach" else (0.3, 1.0):
            config = SolverConfig(
                solution_mode="speed",
                max_time=0.02,
                tol_f=SQUARED_ERROR * scale**2,
                linear_weight=[scale] * 3,
                angular_weight=[scale * weight] * 3,
            )
            yield _contender(robot, config, arm.middle.tolist())


def _contender(robot: Robot, config: SolverConfig, middle: list[float]) -> Contender:
    ik = robot.ik

    def solve(pose: list[list[float]], start: list[float] = middle) -> list[float] | None:
        answer = ik(config, pose, start)
        return answer and answer[0]

    return Contender("optik", lambda problems: problems.matrices.tolist(), solve)
