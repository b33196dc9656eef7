"""Finding the joints and the fingertip among a bag's topics and TF frames."""

import numpy as np
import pytest
from bag_kit import EVENTS, JOINTS, READINGS, imported, refused, some_joints
from scipy.spatial.transform import Rotation

from benchmarks.recorded_arm import (
    NAMES,
    build,
    header,
    message_of,
)
from ik_som_ros.collection.bags.importing import import_bag
from ik_som_ros.errors import InputError


def transform(stamp, parent, child, shift, turn=(0, 0, 0, 1)):
    moved = build(
        "geometry_msgs/Transform",
        translation=build("geometry_msgs/Vector3", **dict(zip("xyz", shift, strict=True))),
        rotation=build("geometry_msgs/Quaternion", **dict(zip("xyzw", turn, strict=True))),
    )
    return build(
        "geometry_msgs/TransformStamped", header=header(stamp, parent), child_frame_id=child, transform=moved
    )


def on_tf(event, *transforms, topic="/tf"):
    return event._replace(topic=topic, values=build("tf2_msgs/TFMessage", transforms=list(transforms)))


def test_a_pose_topic_is_found(bag):
    def as_pose(event):
        point, turn = message_of(event), build("geometry_msgs/Quaternion", x=0, y=0, z=0, w=1)
        pose = build("geometry_msgs/Pose", position=point.point, orientation=turn)
        return event._replace(
            topic="/aruco", values=build("geometry_msgs/PoseStamped", header=point.header, pose=pose)
        )

    assert imported(bag(JOINTS, map(as_pose, READINGS)))[1].frame == "camera"


def test_several_candidates_are_listed(bag):
    path = bag(EVENTS, [e._replace(topic="/clicked_point") for e in READINGS[:2]])
    refused(path, "several .*: /clicked_point, /fingertip; choose with --fingertip-topic")
    refused(path, "no fingertip .* named /tip; it holds .*/fingertip", fingertip_topic="/tip")
    imported(path, fingertip_topic="fingertip")


def test_joint_topics_can_be_merged(bag):
    path = bag(some_joints(slice(3), topic="/a"), some_joints(slice(3, 5), topic="/b"), READINGS)
    refused(path, "several JointState topics: /a, /b")
    imported(path, joint_topics=("/b", "/a"))


def test_a_whole_robots_joints_need_choosing(bag):
    others = tuple(f"finger{i}" for i in range(10))
    path = bag([e._replace(names=others + NAMES, values=[0.0] * 10 + e.values) for e in JOINTS], READINGS)
    refused(path, "2 to 12 joints, not 15 .*--joints")
    refused(path, "no position was reported for elbow", joint_names=("j1", "elbow"))
    imported(path, joint_names=NAMES)


def test_the_one_travelling_tf_frame_is_the_fingertip(bag):
    markers = [on_tf(e, transform(e.stamp, "camera", "tag", e.values)) for e in READINGS]
    links = [
        on_tf(e, transform(e.stamp, "base", "link", (0, 0, 0.1), (0, 0, e.values[0], 1))) for e in JOINTS
    ]
    path = bag(JOINTS, markers, links)
    assert imported(path)[1].frame == "camera"
    refused(path, "no moving transform of 'hand'; the frames are link, tag", fingertip_frame="hand")
    second = [on_tf(e, transform(e.stamp, "camera", "ball", e.values)) for e in READINGS]
    refused(bag(JOINTS, markers, second, name="two"), "several TF frames travel: ball, tag")


def test_tf_is_followed_through_static_frames(bag):
    camera, table, tag = (Rotation.from_rotvec(v) for v in ((0.3, -1, 0.5), (0, 0, 2), (1, 0.2, 0)))
    camera_at, table_at, offset = np.array([1, 0.2, 0.5]), np.array([0, -1, 0.7]), np.array([0.03, 0, 0.01])
    fixed = [
        transform(0, "room", "camera", camera_at, camera.as_quat()),
        transform(0, "room", "table", table_at, table.as_quat()),
        transform(0, "tag", "tip", offset),
    ]
    seen = camera.inv().apply(table.apply([e.values for e in READINGS]) + table_at - camera_at) - tag.apply(
        offset
    )
    markers = [
        on_tf(e, transform(e.stamp, "camera", "tag", at, tag.as_quat()))
        for e, at in zip(READINGS, seen, strict=True)
    ]
    path = bag(JOINTS, markers, [on_tf(JOINTS[0], *fixed, topic="/tf_static")])
    assert imported(path, fingertip_frame="tip", sensor_frame="table")[1].frame == "table"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("abitobot_jointstates_mcap", r"no fingertip .*/joint_states \(JointState\)"),
        ("rosbag2_talker_mcap", r"no JointState topic; .*/topic \(String\)"),
        ("rosbag2_talker_sqlite3", r"no JointState topic; .*/topic \(String\)"),
    ],
)
def test_other_peoples_bags_are_read_and_what_they_lack_is_named(shared, tmp_path, name, words):
    with pytest.raises(InputError, match=words):
        import_bag(shared / "bags" / name, tmp_path / "pairs.csv")
