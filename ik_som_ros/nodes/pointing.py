"""Carrying out one PointAt goal: solve, move, measure, correct."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import Quaternion, Vector3

from ik_som_ros.action import PointAt
from ik_som_ros.nodes.fingertip_watch import FingertipWatch
from ik_som_ros.nodes.frames import as_point, moved, reoriented, turned, xyz, xyzw
from ik_som_ros.nodes.pointer_links import POLL_S, ArmLink, IkLink, NotDone
from ik_som_ros.nodes.tf_adapter import TransformError
from ik_som_ros.srv import SolveIk, SolveIkPath

LINE_SPACING = 0.005  # m
DISCOVERY_S = 2.0


@dataclass(frozen=True)
class Rig:
    """What a goal is carried out with."""

    ik: IkLink
    arm: ArmLink
    fingertip: FingertipWatch
    max_correction: float


class Pointing:
    """``run`` blocks until the goal is met, has failed, or is interrupted."""

    def __init__(
        self, rig: Rig, goal: Any, on_feedback: Callable[[Any], None], interrupted: Callable[[], bool]
    ) -> None:
        self._rig = rig
        self._goal = goal
        self._on_feedback = on_feedback
        self._interrupted = interrupted
        self._result = PointAt.Result(error=math.nan, angle_error=math.nan, miss=math.nan, code=-1)

    def run(self) -> Any:
        result = self._result
        try:
            self._point()
            result.ok = True
        except NotDone as failure:
            result.status, result.message = failure.status, str(failure)
        except TransformError as error:
            result.status, result.message = "no_transform", str(error)
        return result

    def _point(self) -> None:
        goal = self._goal
        self._stage("solving")
        self._await_discovery()
        self._info, self._frames = self._rig.ik.model()
        self._check_request()
        # Transformed once, so that the corrections go to the place that was meant.
        T_base_goal = self._frames.to_base(goal.target.header)
        points = moved(T_base_goal, np.array([xyz(point) for point in (*goal.via, goal.target.point)]))
        self._direction = [float(v) for v in turned(T_base_goal, xyz(goal.direction))]
        # Any other goal's orientation is the message's default, which must stay the default.
        T_base_pose = T_base_goal if goal.options.goal == "pose" else None
        self._orientation = [float(v) for v in reoriented(T_base_pose, xyzw(goal.orientation))]
        options = copy.copy(goal.options)
        if goal.straight or not (options.seed or options.cold):
            options.seed, options.seed_names = self._rig.arm.posture(self._info).tolist(), []
        solve = self._solve_path if goal.via or goal.straight else self._solve_last
        self._move("moving", solve(points, options))
        if goal.measure or goal.corrections:
            self._correct(points[-1])

    def _await_discovery(self) -> None:
        """A client may find a node that has just started before we do. No goal waits for `enable`."""
        deadline = time.monotonic() + DISCOVERY_S
        while not (self._rig.ik.discovered and self._rig.arm.discovered) and time.monotonic() < deadline:
            self._check_interruption()
            time.sleep(POLL_S)

    def _check_request(self) -> None:
        """Refuse before moving what would fail only afterwards."""
        goal = self._goal
        self._rig.arm.posture(self._info)
        if not goal.corrections:
            return
        if goal.options.goal == "aim":
            raise NotDone("bad_input", "an aim cannot be corrected, as the sensor sees no direction")
        if not goal.accuracy > 0:
            raise NotDone("bad_input", f"accuracy must be above zero, not {goal.accuracy}")
        self._frames.to_base(self._rig.fingertip.header())

    def _solve_last(self, points: np.ndarray, options: Any) -> list[Any]:
        request = SolveIk.Request(options=options)
        request.target.point = as_point(points[-1])
        request.direction = Vector3(**dict(zip("xyz", self._direction, strict=True)))
        request.orientation = Quaternion(**dict(zip("xyzw", self._orientation, strict=True)))
        answer = self._solve(request)
        self._result.solution = answer.solution
        return [answer.solution.position]

    def _solve_path(self, points: np.ndarray, options: Any) -> list[Any]:
        answer = self._solve(
            SolveIkPath.Request(
                points=points.ravel().tolist(),
                directions=self._direction if any(self._direction) else [],
                orientations=self._orientation
                if options.goal == "pose" or any(self._orientation[:3])
                else [],
                spacing=LINE_SPACING,
                from_seed=self._goal.straight,
                options=options,
            )
        )
        path = [point.positions for point in answer.trajectory.points]
        self._result.solution.name, self._result.solution.position = self._info.joint_names, path[-1]
        return path

    def _solve(self, request: Any) -> Any:
        answer, result = self._rig.ik.solve(request), self._result
        for field in ("status", "message", "error", "angle_error", "code"):
            setattr(result, field, getattr(answer, field))
        result.solve_time += answer.solve_time
        if not answer.usable:
            raise NotDone(answer.status, answer.message)
        return answer

    def _move(self, stage: str, path: list[Any]) -> None:
        self._stage(stage)
        self._rig.arm.move(
            self._info, path, lambda progress: self._report(stage, progress), self._interrupted
        )
        self._check_interruption()

    def _correct(self, target: np.ndarray) -> None:
        """Shift the goal by each measured miss, and solve again on the same branch."""
        goal, result, shift = self._goal, self._result, np.zeros(3)
        while (miss := self._measure(target)) is not None and goal.corrections:
            if result.miss <= goal.accuracy:
                return
            missed = f"the measured miss is {result.miss * 1e3:.1f} mm"
            if result.corrections == goal.corrections:
                raise NotDone("missed", f"{missed} after {result.corrections} corrections")
            shift += miss
            if not np.linalg.norm(shift) <= self._rig.max_correction:
                raise NotDone("missed", f"{missed}, past max_correction; is the sensor seeing the fingertip?")
            options = copy.copy(goal.options)
            options.seed, options.seed_names, options.follow = result.solution.position, [], True
            self._move("correcting", self._solve_last(np.array([target + shift]), options))
            result.corrections += 1

    def _measure(self, target: np.ndarray) -> np.ndarray | None:
        """The way from the settled fingertip to the target, where that has a meaning."""
        self._stage("measuring")
        reading = self._result.fingertip = self._rig.fingertip.settled(self._check_interruption)
        if self._goal.options.goal == "aim":
            return None
        try:
            miss = target - moved(self._frames.to_base(reading.header), xyz(reading.point))
        except TransformError as error:
            if self._goal.corrections:
                raise
            self._result.message = f"the miss is unknown: {error}"
            return None
        self._result.miss = float(np.linalg.norm(miss))
        return miss

    def _stage(self, stage: str) -> None:
        self._check_interruption()
        self._report(stage, 0.0)

    def _report(self, stage: str, progress: float) -> None:
        self._on_feedback(PointAt.Feedback(stage=stage, progress=progress, miss=self._result.miss))

    def _check_interruption(self) -> None:
        if self._interrupted():
            raise NotDone("interrupted", "cancelled or pre-empted; the arm holds where it was")
