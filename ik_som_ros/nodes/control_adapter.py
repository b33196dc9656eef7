"""control_msgs/FollowJointTrajectory on the driver, for MoveIt. Importing this needs control_msgs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from control_msgs.action import FollowJointTrajectory
from rclpy.action import GoalResponse
from rclpy.duration import Duration

from ik_som_ros.collection.clocks import seconds
from ik_som_ros.errors import IkSomError, InputError
from ik_som_ros.hardware.commands import checked
from ik_som_ros.hardware.driver import Driver
from ik_som_ros.hardware.mover import Move
from ik_som_ros.nodes.move_actions import MoveGoals

Result = FollowJointTrajectory.Result


class TrajectoryFollower:
    """Rejects a malformed goal, and aborts one that cannot be made or finished."""

    def __init__(self, goals: MoveGoals, driver: Driver) -> None:
        self._goals, self._driver = goals, driver
        goals.serve(
            FollowJointTrajectory, "follow_joint_trajectory", self._execute, goal_callback=self._screen
        )

    def _screen(self, goal: Any) -> GoalResponse:
        try:
            trajectory = self._goals.convert(goal.trajectory)
            checked(trajectory, self._driver.servo_map)
            if any(later <= earlier for earlier, later in pairwise(trajectory.times)):
                raise InputError("each point's time must be later than the one before")
        except InputError as error:
            self._goals.node.get_logger().warning(f"rejected a goal: {error}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        try:
            result = await self._follow(handle)
        except IkSomError as error:
            result = Result(error_code=Result.INVALID_GOAL, error_string=str(error))
        self._goals.conclude(handle, result.error_code == Result.SUCCESSFUL)
        return result

    async def _follow(self, handle: Any) -> Any:
        goal, strayed = handle.request, []
        trajectory = self._goals.convert(goal.trajectory)
        if (grace := seconds(goal.goal_time_tolerance)) > 0:
            trajectory = replace(trajectory, deadline=trajectory.times[-1] + grace)

        def watch(move: Move) -> Any:
            feedback = self._feedback(move, trajectory.joint_names)
            if violation := _beyond(goal.path_tolerance, feedback):
                strayed.append(violation)
                self._driver.cancel(move)
            return feedback

        move = await self._goals.follow(handle, trajectory, watch)
        if strayed or not move.ok:
            return Result(error_code=Result.PATH_TOLERANCE_VIOLATED, error_string=[*strayed, move.message][0])
        if missed := _beyond(goal.goal_tolerance, self._feedback(move, trajectory.joint_names)):
            return Result(error_code=Result.GOAL_TOLERANCE_VIOLATED, error_string=missed)
        return Result(error_code=Result.SUCCESSFUL, error_string=move.message)

    def _feedback(self, move: Move, names: Sequence[str]) -> Any:
        status = self._driver.status
        feedback = FollowJointTrajectory.Feedback(joint_names=list(names))
        feedback.header.stamp = self._goals.node.get_clock().now().to_msg()
        feedback.desired.time_from_start = Duration(seconds=move.elapsed).to_msg()
        if status.angles and status.commanded:
            feedback.desired.positions = [status.commanded[place] for place in move.named]
            feedback.actual.positions = [status.angles[place] for place in move.named]
            feedback.error.positions = [
                status.commanded[place] - status.angles[place] for place in move.named
            ]
        return feedback


def _beyond(tolerances: Sequence[Any], feedback: Any) -> str:
    errors = dict(zip(feedback.joint_names, feedback.error.positions, strict=False))
    for tolerance in tolerances:
        if 0 < tolerance.position < abs(errors.get(tolerance.name, 0.0)):
            return f"{tolerance.name} is {errors[tolerance.name]:.4f} rad off, over {tolerance.position:g}"
    return ""
