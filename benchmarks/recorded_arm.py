"""A made-up recording of an arm that pauses at random poses, and writing one as a real bag."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

TYPES = get_typestore(Stores.ROS2_JAZZY)
NAMES = ("j1", "j2", "j3", "j4", "j5")
START = 1_700_000_000.0


class Event(NamedTuple):
    """One message. ``names`` are a joint state's joints, or a reading's frame."""

    received: float
    topic: str
    stamp: float
    names: Any
    values: Any


def fingertips(joints: np.ndarray) -> np.ndarray:
    """A turning base, three pitch joints and a yawing finger."""
    pitch, yaw = np.cumsum(joints[..., 1:4], axis=-1), joints[..., 4]
    links = np.stack(np.broadcast_arrays(0.2, 0.2, 0.05 + 0.05 * np.cos(yaw)), axis=-1)
    out, side, turn = (links * np.cos(pitch)).sum(-1), 0.05 * np.sin(yaw), joints[..., 0]
    x, y = out * np.cos(turn) - side * np.sin(turn), out * np.sin(turn) + side * np.cos(turn)
    return np.stack([x, y, 0.1 - (links * np.sin(pitch)).sum(-1)], axis=-1)


@dataclass(frozen=True)
class Recording:
    """The arm rests, then moves, ``count`` times over. The camera's ``lag`` does not show in its stamps."""

    count: int = 8
    rest: float = 1.6
    move: float = 0.8
    lag: float = 0.05
    noise: float = 0.001
    wild_share: float = 0.05
    joint_rate: float = 50.0
    camera_rate: float = 30.0
    seed: int = 0

    @cached_property
    def poses(self) -> np.ndarray:
        return np.random.default_rng(self.seed).uniform(-1, 1, (self.count, len(NAMES))).round(4)

    def joints_at(self, times: np.ndarray) -> np.ndarray:
        index, within = np.divmod(np.maximum(times, 0), self.rest + self.move)
        here, there = (self.poses[np.minimum(index.astype(int) + step, self.count - 1)] for step in (0, 1))
        share = np.clip((within - self.rest) / max(self.move, 1e-9), 0, 1)[:, None]
        return here + (there - here) * share**2 * (3 - 2 * share)

    def events(self) -> Iterator[Event]:
        return heapq.merge(self._joint_states(), self._readings())

    def _times(self, rate: float) -> np.ndarray:
        return np.arange(0, self.count * (self.rest + self.move) - self.move, 1 / rate)

    def _joint_states(self) -> Iterator[Event]:
        times = self._times(self.joint_rate)
        for time, joints in zip((START + times).tolist(), self.joints_at(times), strict=True):
            yield Event(time + 0.001, "/joint_states", time, NAMES, joints.tolist())

    def _readings(self) -> Iterator[Event]:
        times, random = self._times(self.camera_rate), np.random.default_rng([self.seed, 1])
        points = fingertips(self.joints_at(times - self.lag)) + random.normal(0, self.noise, (len(times), 3))
        points += (random.random((len(times), 1)) < self.wild_share) * random.normal(0, 0.08, points.shape)
        for time, point in zip((START + times).tolist(), points, strict=True):
            yield Event(time + 0.002, "/fingertip", time, "camera", point.tolist())


def build(kind: str, **fields: Any) -> Any:
    """A message, as in ``build("geometry_msgs/Point", x=1, y=2, z=3)``."""
    return TYPES.types[kind.replace("/", "/msg/")](**fields)


def header(stamp: float, frame: str = "") -> Any:
    sec, nanosec = divmod(round(stamp * 1e6) * 1000, 10**9)
    return build(
        "std_msgs/Header", stamp=build("builtin_interfaces/Time", sec=sec, nanosec=nanosec), frame_id=frame
    )


def message_of(event: Event) -> Any:
    """A JointState or a PointStamped, unless the event's values are a message already."""
    if hasattr(event.values, "__msgtype__"):
        return event.values
    if isinstance(event.names, str):
        point = build("geometry_msgs/Point", **dict(zip("xyz", event.values, strict=True)))
        return build("geometry_msgs/PointStamped", header=header(event.stamp, event.names), point=point)
    arrays = {"position": np.array(event.values, float), "velocity": np.empty(0), "effort": np.empty(0)}
    return build("sensor_msgs/JointState", header=header(event.stamp), name=list(event.names), **arrays)


def write_bag(path: Path, events: Iterable[Event], storage: str = "mcap", compression: str = "") -> Path:
    """``storage`` is mcap or sqlite3, and ``compression`` file, message, storage or nothing."""
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for event in events:
            message = message_of(event)
            kind = message.__msgtype__
            if event.topic not in connections:
                connections[event.topic] = writer.add_connection(event.topic, kind, typestore=TYPES)
            writer.write(
                connections[event.topic], round(event.received * 1e9), TYPES.serialize_cdr(message, kind)
            )
    return path
