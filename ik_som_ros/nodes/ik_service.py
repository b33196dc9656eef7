"""The IK node: answers pointing requests from a trained model. It never touches hardware."""

from __future__ import annotations

import gc
import math
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup, ReentrantCallbackGroup
from rclpy.executors import Executor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ik_som_ros.errors import IkSomError
from ik_som_ros.models.model import Model
from ik_som_ros.msg import ModelInfo
from ik_som_ros.nodes import lanes
from ik_som_ros.nodes.answers import Answers, refuse
from ik_som_ros.nodes.blocking import offloaded
from ik_som_ros.nodes.frames import Frames
from ik_som_ros.nodes.markers import Markers
from ik_som_ros.nodes.model_keeper import Kept, ModelKeeper, compile_elsewhere
from ik_som_ros.nodes.moveit_adapter import ComputeIk
from ik_som_ros.nodes.parameters import declare_settings, described
from ik_som_ros.nodes.posture import Posture
from ik_som_ros.nodes.qos import DEEP_QUEUE, LATCHED, pointers_own
from ik_som_ros.nodes.running import run_node
from ik_som_ros.nodes.sensor_pose import SensorPose
from ik_som_ros.nodes.tf_adapter import TfSettings, open_transforms
from ik_som_ros.solver import Solver
from ik_som_ros.srv import ListSolutions, LoadModel, Retrain, SolveIk, SolveIkBatch, SolveIkPath

# Shallower than the queue of single requests, since each of these may hold megabytes.
LONG_QUEUE = QoSProfile(depth=1000)


@dataclass(frozen=True)
class IkSettings:
    model: str = described("", "The trained .npz to start with. Empty means the shipped arm's.")
    frame_prefix: str = described("", "Goes before the model's frame, as in robot_state_publisher.")
    publish_sensor_pose: bool = described(True, "Whether to put a learned sensor pose on TF.")


class IkService(Node):
    """Single requests, long requests and everything else each have a thread of their own."""

    def __init__(self) -> None:
        super().__init__("ik_service")
        self._settings = settings = declare_settings(self, IkSettings)
        self._transforms = open_transforms(self, declare_settings(self, TfSettings).max_transform_age)
        self._posture = Posture(self)
        self._path_topic = self.create_publisher(String, "model", LATCHED)
        self._info_topic = self.create_publisher(ModelInfo, "model_info", LATCHED)
        self._changer = ThreadPoolExecutor(1)
        compile_elsewhere(settings.model)
        self._keeper = ModelKeeper(self._serve)
        try:
            self._keeper.start(settings.model or self._shipped_model())
        except IkSomError:
            self._keeper.close()
            raise
        Markers(self, lambda: self._answers)
        if self._transforms and settings.publish_sensor_pose:
            SensorPose(self, self._transforms, lambda: self._answers.frames, settings.frame_prefix)
        gc.freeze()  # A full collection of what start-up made would stall a request for tens of milliseconds.
        self._advertise()

    def _shipped_model(self) -> Any:
        from ik_som_ros.models.training import shipped_model_path

        self.get_logger().info("using the shipped arm, which is trained on first use")
        return shipped_model_path()

    def _advertise(self) -> None:
        self._quick, self._long = MutuallyExclusiveCallbackGroup(), MutuallyExclusiveCallbackGroup()
        quick: dict[str, Any] = {"callback_group": self._quick, "qos_profile": DEEP_QUEUE}
        long: dict[str, Any] = {"callback_group": self._long, "qos_profile": LONG_QUEUE}
        changes: dict[str, Any] = {"callback_group": ReentrantCallbackGroup()}
        keeper = self._keeper
        load = self._changing(lambda request: keeper.load(request.path, request.force))
        retrain = self._changing(
            lambda request: keeper.retrain(
                request.samples, request.output, request.report, request.calibration
            )
        )
        self.create_service(LoadModel, "load_model", load, **changes)
        self.create_service(Retrain, "retrain", retrain, **changes)
        self.create_service(Trigger, "roll_back", self._changing(lambda _: keeper.roll_back()), **changes)
        ComputeIk(self, lambda: self._answers, **long)
        path, single = self._answering(Answers.path), self._answering(Answers.single)
        self.create_service(SolveIkPath, pointers_own(self, "solve_ik_path"), path, **long)
        self.create_service(SolveIk, pointers_own(self, "solve_ik"), single, **quick)
        self.create_service(ListSolutions, "list_solutions", self._answering(Answers.solutions), **long)
        self.create_service(SolveIkPath, "solve_ik_path", path, **long)
        self.create_service(SolveIkBatch, "solve_ik_batch", self._answering(Answers.batch), **long)
        self.create_service(SolveIk, "solve_ik", single, **quick)

    def executors(self) -> list[Executor]:
        return lanes.split(self, self._quick, self._long)

    def _serve(self, solver: Solver, kept: Kept) -> None:
        info = _describe(solver.model, str(kept.source), self._settings.frame_prefix)
        # One assignment is the whole swap: a request under way finishes with the model that it began with.
        self._answers = Answers(solver, Frames(info, self._transforms), self._posture)
        self._info_topic.publish(info)
        self._path_topic.publish(String(data=str(kept.copy)))
        self.get_logger().info(f"serving {kept.source} in the frame '{info.frame}'")

    def _answering(self, answer: Callable[[Answers, Any, Any], None]) -> Callable[[Any, Any], Any]:
        def respond(request: Any, response: Any) -> Any:
            try:
                answer(self._answers, request, response)
            except Exception as error:
                response = self._refusal(response, error)
            return response

        return respond

    def _changing(self, change: Callable[[Any], dict[str, Any]]) -> Callable[[Any, Any], Any]:
        async def respond(request: Any, response: Any) -> Any:
            try:
                response = type(response)(**await offloaded(self, self._changer, change, request))
            except Exception as error:
                response = self._refusal(response, error)
            self.get_logger().info(response.message)
            return response

        return respond

    def _refusal(self, response: Any, error: Exception) -> Any:
        """Every request gets an answer, even one that meets a fault of ours."""
        if not isinstance(error, IkSomError):
            self.get_logger().error(traceback.format_exc())
        response = type(response)()
        refuse(response, error)
        return response

    def destroy_node(self) -> None:
        self._changer.shutdown(cancel_futures=True)
        self._keeper.close()
        super().destroy_node()


def _describe(model: Model, source: str, frame_prefix: str) -> Any:
    info = ModelInfo(
        source=source,
        frame=model.frame and frame_prefix + model.frame,
        joint_names=list(model.joint_names),
        lower=model.lower.tolist(),
        upper=model.upper.tolist(),
        backlash=[0.0] * len(model.joint_names),
        held_out_error=math.nan,
    )
    if learned := model.learned:
        info.backlash = learned.backlash.tolist()
        info.held_out_error = float(learned.held_out_error)
        info.calibration = learned.calibration
        if learned.sensor_frame:
            info.sensor_frame, info.sensor_pose = learned.sensor_frame, learned.sensor_pose.ravel().tolist()
    return info


def main() -> None:
    run_node(IkService, IkService.executors)


if __name__ == "__main__":
    main()
