"""Choosing the topics of a bag that hold the joints and the fingertip."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from ik_som_ros.collection.bags.bag import Bag
from ik_som_ros.collection.bags.decoding import JOINT_STATE, Decoder
from ik_som_ros.collection.bags.transforms import travelling_frames
from ik_som_ros.errors import InputError

POINT, POSE = "geometry_msgs/msg/PointStamped", "geometry_msgs/msg/PoseStamped"
TF = "tf2_msgs/msg/TFMessage"
DRIVER_STATUS = "ik_som_ros/msg/DriverStatus"


@dataclass(frozen=True)
class Sources:
    """What to read. Whatever is left empty is found, if there is only one candidate."""

    joint_topics: tuple[str, ...] = ()
    fingertip_topic: str = ""
    fingertip_frame: str = ""
    sensor_frame: str = ""
    joint_names: tuple[str, ...] = ()

    def describe(self) -> str:
        fingertip = self.fingertip_topic or f"the TF frame {self.fingertip_frame}"
        return f"joints from {', '.join(self.joint_topics)}; fingertip from {fingertip}"


def topics_of(bag: Bag, *types: str) -> list[str]:
    """The names of the topics that have one of these types."""
    return sorted(name for name, topic in bag.topics.items() if topic.type in types)


def status_topic(bag: Bag, sources: Sources) -> str | None:
    """The status of the driver that published the joints, if it was recorded."""
    namespaces = {topic.rpartition("/")[0] for topic in sources.joint_topics}
    found = [topic for topic in topics_of(bag, DRIVER_STATUS) if topic.rpartition("/")[0] in namespaces]
    return found[0] if len(found) == 1 else None


def complete(bag: Bag, decoder: Decoder, given: Sources) -> Sources:
    """Check what was given against the bag, and fill in the rest."""
    if given.fingertip_topic and (given.fingertip_frame or given.sensor_frame):
        raise InputError("give --fingertip-topic or TF frames, not both")
    joints = topics_of(bag, JOINT_STATE)
    chosen = tuple(
        _choose(bag, joints, name, "JointState", "--joint-topic") for name in given.joint_topics or [""]
    )
    sources, points = replace(given, joint_topics=chosen), topics_of(bag, POINT, POSE)
    if given.fingertip_frame:
        return sources
    if given.fingertip_topic or not topics_of(bag, TF) or (points and not given.sensor_frame):
        what = "fingertip (PointStamped, PoseStamped or TF)"
        return replace(
            sources, fingertip_topic=_choose(bag, points, given.fingertip_topic, what, "--fingertip-topic")
        )
    travelling, frames = tf_frames(bag, decoder)
    if len(travelling) != 1:
        problem = f"several TF frames travel: {_listed(travelling)}" if travelling else "no TF frame travels"
        raise InputError(f"{bag.path}: {problem}; choose with --fingertip-frame from {_listed(frames)}")
    return replace(sources, fingertip_frame=travelling[0])


def tf_frames(bag: Bag, decoder: Decoder) -> tuple[list[str], list[str]]:
    """The TF frames that could be a tracked marker, and all of them."""
    decoded = (decoder.decode(data, TF) for _, _, data in bag.messages(topics_of(bag, TF)))
    return travelling_frames(message for message in decoded if message)


def _choose(bag: Bag, candidates: Collection[str], name: str, what: str, option: str) -> str:
    matches = [topic for topic in candidates if not name or topic.strip("/") == name.strip("/")]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{bag.path} has several {what} topics: {_listed(matches)}; choose with {option}")
    held = _listed(f"{topic.name} ({topic.type.rpartition('/')[2]})" for topic in bag.topics.values())
    problem = f"{bag.path} has no {what} topic{f' named {name}' if name else ''}; it holds {held}"
    raise InputError("; ".join([problem, *bag.losses]))


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:40]) + (", ..." if len(names) > 40 else "") or "none"
