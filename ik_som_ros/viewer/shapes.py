"""The arm and its surroundings, drawn from the model alone."""

from __future__ import annotations

from typing import Any

import numpy as np
from viser import SceneApi
from viser.transforms import SO3

from ik_som_ros.kernels.records import Array
from ik_som_ros.kinematics.chain import Chain, z_onto
from ik_som_ros.models.model import Model

PRINT, FAILED, SERVO = (242, 140, 38), (173, 181, 189), (52, 58, 64)
OBSTACLE, TARGET = (170, 182, 198), (224, 49, 49)
FEW_POINTS = 1000


def wxyz_of(frame: Array) -> Array:
    return SO3.from_matrix(frame[:3, :3]).wxyz


def light(scene: SceneApi) -> None:
    """No shadows and no environment map, which are slow on a computer without a graphics card."""
    scene.configure_environment_map(None)
    scene.configure_default_lights(cast_shadow=False)
    scene.add_light_ambient("/light", intensity=1.2)


def draw_surroundings(scene: SceneApi, model: Model, size: float) -> Array:
    """The base's axes, the boxes, and a grid on the floor or under the arm. Returns the room's rotation."""
    obstacles = model.obstacles
    pose = np.reshape(obstacles.pose, (4, 4)) if obstacles else np.eye(4)
    scene.add_frame("/base", axes_length=0.08 * size, axes_radius=0.002 * size)
    scene.add_frame("/room", show_axes=False, wxyz=wxyz_of(pose), position=pose[:3, 3])
    floor = obstacles.floor if obstacles else None
    lowest = float(((model.lattice.position - pose[:3, 3]) @ pose[:3, 2]).min())
    cell = 10 ** round(np.log10(size / 10))
    scene.add_grid(
        "/room/floor",
        width=20 * cell,
        height=20 * cell,
        shadow_opacity=0.0,
        cell_size=cell,
        section_size=5 * cell,
        cell_color=(222, 226, 230),
        section_color=(190, 196, 204),
        position=(0, 0, lowest if floor is None else floor),
    )
    for index, box in enumerate(obstacles.boxes if obstacles else ()):
        lower, upper = np.array(box.lower), np.array(box.upper)
        scene.add_box(f"/room/box{index}", OBSTACLE, upper - lower, position=(lower + upper) / 2)
    return pose[:3, :3]


class Arm:
    """A rod for each link and a drum for each joint. It is grey in a posture that is no answer."""

    def __init__(self, scene: SceneApi, chain: Chain) -> None:
        self._chain, count = chain, len(chain.axis_names)
        radii = chain.length * np.linspace(0.036, 0.022, count)
        self.links = [scene.add_cylinder(f"/arm/link{a}", 0.8 * radii[a], 1.0, PRINT) for a in range(count)]
        self.joints = [
            scene.add_cylinder(f"/arm/joint{a}", radius, 2.2 * radius, SERVO)
            for a, radius in enumerate(radii)
        ]
        self.links[-1].radius = 0.012 * chain.length

    def show(self, joints: Array, usable: bool) -> None:
        frames = self._chain.frames(joints)
        for joint, link, frame, after in zip(self.joints, self.links, frames, frames[1:], strict=False):
            joint.wxyz, joint.position = wxyz_of(frame), frame[:3, 3]
            link.color = PRINT if usable else FAILED
            stretch(link, frame[:3, 3], after[:3, 3])


class Cloud:
    """Fine dots, through which the arm stays in sight, and large ones in a level slice or if few."""

    def __init__(self, scene: SceneApi, spacing: float, up: Array) -> None:
        self._spacing, self._up = spacing, up
        self._points, self._colours = np.empty((0, 3), np.float32), np.empty((0, 3), np.uint8)
        self.root = scene.add_frame("/workspace", show_axes=False)
        self.whole, self.slice = (
            scene.add_point_cloud(
                f"/workspace/{name}",
                self._points,
                self._colours,
                point_size=share * spacing,
                point_shape="circle",
                precision="float32",
            )
            for name, share in (("whole", 0.045), ("slice", 0.21))
        )

    def show(self, points: Array, colours: Array) -> None:
        self._points, self._colours = points.astype(np.float32), colours
        self.whole.points, self.whole.colors = self._points, colours

    def slice_at(self, point: Array) -> None:
        level = np.abs((self._points - point) @ self._up) <= self._spacing / 2
        large = level | (len(level) <= FEW_POINTS)
        self.slice.points, self.slice.colors = self._points[large], self._colours[large]


def stretch(cylinder: Any, start: Array, end: Array) -> None:
    """Lay a cylinder from one point to another."""
    length = float(np.linalg.norm(end - start))
    cylinder.visible = length > 1e-6
    if cylinder.visible:
        cylinder.height, cylinder.position = round(length, 6), (start + end) / 2
        cylinder.wxyz = wxyz_of(z_onto((end - start) / length))
