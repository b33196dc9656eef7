"""RViz markers: the last target solved, the finger's ray, and the lattice."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from ik_som_ros.nodes.answers import Answers
from ik_som_ros.nodes.frames import as_point
from ik_som_ros.nodes.qos import LATCHED
from ik_som_ros.solver import Result

PERIOD_S = 0.1
MAX_LATTICE_POINTS = 5000
GREEN, RED, BLUE = (0.1, 0.8, 0.3, 1.0), (0.9, 0.15, 0.1, 1.0), (0.3, 0.6, 1.0, 0.35)


class Markers:
    """Drawn on a timer, and only while someone watches, so that a request pays nothing for them."""

    def __init__(self, node: Node, answers: Callable[[], Answers]) -> None:
        self._answers = answers
        self._targets = node.create_publisher(MarkerArray, "target_markers", LATCHED)
        self._lattice = node.create_publisher(Marker, "lattice_marker", LATCHED)
        self._drawn_target: Any = None
        self._drawn_lattice: Answers | None = None
        node.create_timer(PERIOD_S, self._draw)

    def _draw(self) -> None:
        answers = self._answers()
        last = answers.last
        if last and last is not self._drawn_target and self._targets.get_subscription_count():
            self._targets.publish(MarkerArray(markers=_target_and_ray(answers, *last)))
            self._drawn_target = last
        if answers is not self._drawn_lattice and self._lattice.get_subscription_count():
            self._lattice.publish(_lattice(answers))
            self._drawn_lattice = answers


def _target_and_ray(answers: Answers, point: Any, result: Result) -> list[Any]:
    colour = GREEN if result.usable else RED
    target = _marker(answers, "target", Marker.SPHERE, 0.025, colour)
    target.pose.position = as_point(point)
    ray = _marker(answers, "ray", Marker.LINE_STRIP, 0.004, colour)
    if result.usable and answers.solver.model.finger_axis is not None:
        tip, direction = answers.solver.ray(result.joints)
        length = max(float(np.linalg.norm(point - tip)), 0.1)
        ray.points = [as_point(tip), as_point(tip + length * direction)]
    else:
        ray.action = Marker.DELETE
    return [target, ray]


def _lattice(answers: Answers) -> Any:
    positions = answers.solver.model.lattice.position
    marker = _marker(answers, "lattice", Marker.POINTS, 0.005, BLUE)
    marker.points = [
        as_point(p) for p in np.random.default_rng(0).permutation(positions)[:MAX_LATTICE_POINTS]
    ]
    return marker


def _marker(answers: Answers, name: str, shape: int, size: float, colour: tuple[float, ...]) -> Any:
    marker = Marker(ns=name, type=shape, scale=Vector3(x=size, y=size, z=size), frame_locked=True)
    marker.header.frame_id = answers.frames.base
    marker.color = ColorRGBA(**dict(zip("rgba", colour, strict=True)))
    return marker
