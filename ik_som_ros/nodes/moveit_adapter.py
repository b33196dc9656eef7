"""``moveit_msgs/GetPositionIK``. Without that package the IK node runs on, and does not offer it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from rclpy.node import Node

from ik_som_ros.errors import InputError
from ik_som_ros.nodes.answers import Answers
from ik_som_ros.nodes.frames import moved, reoriented, xyz, xyzw
from ik_som_ros.nodes.parameters import declare_settings, described
from ik_som_ros.nodes.tf_adapter import TransformError

try:
    from moveit_msgs.msg import MoveItErrorCodes as Codes
    from moveit_msgs.srv import GetPositionIK
except ImportError:
    GetPositionIK = None


@dataclass(frozen=True)
class MoveItSettings:
    moveit_group: str = described("", "The planning group that compute_ik answers for. Empty takes any.")
    position_only: bool = described(False, "Whether compute_ik ignores the orientation.", live=True)


class _Refusal(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class ComputeIk:
    """Serves ``compute_ik``, as move_group does."""

    def __init__(self, node: Node, answers: Callable[[], Answers], **service_options: Any) -> None:
        self._answers = answers
        self._settings = declare_settings(node, MoveItSettings, lambda new: setattr(self, "_settings", new))
        if GetPositionIK is None:
            node.get_logger().info("compute_ik is off, because moveit_msgs is not installed")
        else:
            node.create_service(GetPositionIK, "compute_ik", self._respond, **service_options)

    def _respond(self, request: Any, response: Any) -> Any:
        try:
            response.solution = self._solve(self._answers(), request.ik_request)
            code, message = Codes.SUCCESS, "solved"
        except _Refusal as refusal:
            code, message = refusal.code, str(refusal)
        except TransformError as error:
            code, message = Codes.FRAME_TRANSFORM_FAILURE, str(error)
        except InputError as error:
            code, message = Codes.INVALID_GOAL_CONSTRAINTS, str(error)
        response.error_code.val = code
        if hasattr(response.error_code, "message"):  # Humble has neither field.
            response.error_code.message, response.error_code.source = message, "ik_som_ros"
        return response

    def _solve(self, answers: Answers, request: Any) -> Any:
        self._check(answers, request)
        solver, state = answers.solver, request.robot_state
        angles = _angles(state.joint_state)
        seed = _seed(answers, angles)
        pose = (*request.pose_stamped_vector, request.pose_stamped)[0]
        T_base_goal = answers.frames.to_base(pose.header)
        point = moved(T_base_goal, xyz(pose.pose.position))
        if self._settings.position_only:
            result = solver.reach(point, seed)
        else:
            result = solver.reach_pose(point, reoriented(T_base_goal, xyzw(pose.pose.orientation)), seed)
        if not result.ok:
            raise _Refusal(Codes.NO_IK_SOLUTION, result.message)
        angles.update(zip(solver.joint_names, result.joints.tolist(), strict=True))
        state.joint_state = type(state.joint_state)(name=list(angles), position=list(angles.values()))
        state.joint_state.header.frame_id = answers.frames.base
        return state

    def _check(self, answers: Answers, request: Any) -> None:
        model, group = answers.solver.model, self._settings.moveit_group
        if group not in ("", request.group_name):
            raise _Refusal(Codes.INVALID_GROUP_NAME, f"the only group is '{group}'")
        tip = model.chain.tip_frame if model.chain else ""
        links = request.ik_link_names or [request.ik_link_name]
        if len(links) > 1 or len(request.pose_stamped_vector) > 1 or links[0] not in ("", tip):
            raise _Refusal(Codes.INVALID_LINK_NAME, f"the only link that can be solved for is '{tip}'")
        if request.avoid_collisions and (
            model.obstacles is None or request.robot_state.attached_collision_objects
        ):
            raise _Refusal(
                Codes.COLLISION_CHECKING_UNAVAILABLE, "only the arm and its model's obstacles are known"
            )
        kinds = ("joint", "position", "orientation", "visibility")
        if any(getattr(request.constraints, f"{kind}_constraints") for kind in kinds):
            raise _Refusal(Codes.INVALID_GOAL_CONSTRAINTS, "constraints are not supported")


def _angles(joint_state: Any) -> dict[str, float]:
    if len(joint_state.name) != len(joint_state.position):
        raise _Refusal(Codes.INVALID_ROBOT_STATE, "robot_state needs one position for each name")
    return dict(zip(joint_state.name, joint_state.position, strict=True))


def _seed(answers: Answers, angles: dict[str, float]) -> Any:
    """The given joints, over the present posture or else over zero."""
    solver, present = answers.solver, answers.present()
    if angles.keys().isdisjoint(solver.joint_names):
        return present
    others = np.clip(0.0, solver.model.lower, solver.model.upper) if present is None else present
    seed = [angles.get(name, other) for name, other in zip(solver.joint_names, others, strict=True)]
    try:
        # The solver is the judge of a seed, and with this target only the seed can be at fault.
        solver.reach(solver.model.lattice.position[0], seed)
    except InputError as error:
        raise _Refusal(Codes.INVALID_ROBOT_STATE, str(error)) from error
    return seed
