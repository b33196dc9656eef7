"""Start the collector, beside a running arm or a playing bag. It moves nothing until sent a Collect goal."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, Shutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from ik_som_ros.files import shipped

PARAMETERS = {
    "output": ("pairs.csv", "The pairs file. An existing one is added to."),
    "fingertip_frame": ("", "Take the fingertip from this TF frame, not from the topic."),
    "sensor_frame": ("", "The TF frame to measure in. Empty means the fingertip frame's parent."),
    "model": ("", "The model whose obstacles are avoided. Empty means the one in service."),
    "listen": ("true", "Whether to record rests outside a Collect goal too."),
    "use_sim_time": ("false", "Set it while a bag plays with --clock."),
}
SWITCHES = ("listen", "use_sim_time")
TOPICS = {
    "fingertip": ("fingertip", "The fingertip's PointStamped or PoseStamped topic."),
    "joint_states": ("joint_states", "The JointState topic."),
}
OTHERS = {
    "namespace": ("", "The arm's namespace."),
    "params_file": (str(shipped("config/collector.yaml")), "The collector's other parameters."),
}


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in (PARAMETERS | TOPICS | OTHERS).items()
    ]
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=bool if name in SWITCHES else str)
        for name in PARAMETERS
    }
    collector = Node(
        package="ik_som_ros",
        executable="collector",
        namespace=LaunchConfiguration("namespace"),
        parameters=[LaunchConfiguration("params_file"), parameters],
        remappings=[(name, LaunchConfiguration(name)) for name in TOPICS],
        output="screen",
        on_exit=Shutdown(),
    )
    return LaunchDescription([*arguments, collector])
