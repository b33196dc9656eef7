"""Start the IK node, the pointer and the servo driver, on the simulated arm unless a port is given."""

from pathlib import Path
from typing import Any

import xacro
from ament_index_python import get_packages_with_prefixes
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from ik_som_ros.files import check_file, shipped
from ik_som_ros.hardware.guard import NO_MODEL
from ik_som_ros.hardware.ports import simulated_port

ARGUMENTS = {
    "model": ("", "A trained .npz, or none. Empty means the shipped arm's, unless port or urdf is given."),
    "servo_map": ("", "The servo map. Empty means the shipped arm's, which drives only the simulator."),
    "port": ("", "The controller's serial port. Empty runs the simulated arm."),
    "urdf": ("", "The arm to simulate and to put on TF. Empty means the shipped arm, unless port is given."),
    "base": ("", "The simulated arm's base link. Empty means the URDF's root."),
    "tip": ("", "The simulated arm's tip link. Empty means the URDF's only leaf."),
    "params_file": (str(shipped("config/nodes.yaml")), "The nodes' other parameters."),
    "namespace": ("", "Puts the nodes in this namespace, and prefixes the arm's frames with it."),
    "rviz": ("false", "Whether to start RViz."),
}
REFUSED_TO_START = 2


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])


def _nodes(context: LaunchContext) -> list[Action]:
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    # An including file's namespace counts too, so that two arms never share frames or a simulated port.
    pushed = context.launch_configurations.get("ros_namespace", "")
    prefix = "".join(f"{part}/" for part in f"{pushed}/{given['namespace']}".split("/") if part)
    # The shipped model would point any other arm wrongly, and guard it against the wrong obstacles.
    model = given["model"] or ("" if given["port"] or given["urdf"] else _shipped_model())
    servo_map = given["servo_map"]
    port = given["port"] or f"{simulated_port()}{prefix.replace('/', '.')}"

    def ours(executable: str, **parameters: str) -> Node:
        files = dict.fromkeys([ARGUMENTS["params_file"][0], _existing(given["params_file"])])
        return _node("ik_som_ros", executable, given["namespace"], list(files), parameters)

    nodes: list[Action] = [ours("servo_driver", model=model, servo_map=servo_map, port=port)]
    if model in ("", NO_MODEL):
        nodes.append(LogInfo(msg="this arm has no model, so it cannot point; train one, and give model:="))
    else:
        nodes += [ours("ik_service", model=model, frame_prefix=prefix), ours("pointer")]
    if not given["port"]:
        arm = {name: given[name] for name in ("urdf", "base", "tip")}
        nodes.append(ours("simulated_arm", servo_map=servo_map, port=port, **arm))
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=given["namespace"],
        arguments=["-d", str(shipped("config/pointing.rviz")), "-f", prefix + (given["base"] or "base_link")],
        condition=IfCondition(given["rviz"]),
    )
    return [*nodes, _state_publisher(given, prefix), rviz]


def _state_publisher(given: dict[str, str], prefix: str) -> Action:
    if given["port"] and not given["urdf"]:
        return LogInfo(msg="no urdf is given, so the arm's links are not on TF")
    if "robot_state_publisher" not in get_packages_with_prefixes():
        return LogInfo(msg="robot_state_publisher is not installed, so the arm's links are not on TF")
    description = xacro.process_file(_existing(given["urdf"] or shipped("config/arm.urdf"))).toxml()
    parameters = {"robot_description": description, "frame_prefix": prefix}
    return _node("robot_state_publisher", "robot_state_publisher", given["namespace"], [], parameters)


def _node(
    package: str, executable: str, namespace: str, files: list[str], parameters: dict[str, str]
) -> Node:
    texts = {name: ParameterValue(value, value_type=str) for name, value in parameters.items() if value}
    return Node(
        package=package,
        executable=executable,
        name=executable,
        namespace=namespace,
        parameters=[*files, texts] if texts else files,
        output="screen",
        on_exit=_end_all_if_refused,
    )


def _end_all_if_refused(event: Any, _context: LaunchContext) -> Action | None:
    return Shutdown(reason="a node refused to start") if event.returncode == REFUSED_TO_START else None


def _existing(path: str | Path) -> str:
    return str(check_file(path, 10_000_000))


def _shipped_model() -> str:
    """Trained here, so that the driver knows its obstacles from the start."""
    from ik_som_ros.models.training import shipped_model_path

    return str(shipped_model_path())
