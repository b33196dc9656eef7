"""What the tests of learning share."""

from functools import cache

import numpy as np

from benchmarks.watched_arm import WatchedArm
from ik_som_ros.calibration.retraining import Start, retrain
from ik_som_ros.files import shipped
from ik_som_ros.kinematics.obstacles import read_obstacles
from ik_som_ros.kinematics.urdf import read_chain
from ik_som_ros.models.training import LatticeSettings, train_from_chain

SMALL = LatticeSettings(cells=12, samples=8000)
URDF = shipped("config/arm.urdf")
DRAWING = read_chain(URDF)
OBSTACLES = read_obstacles(shipped("config/obstacles.yaml"))


@cache
def drawn_model():
    return train_from_chain(DRAWING, SMALL, obstacles=OBSTACLES)


@cache
def lesson():
    """An arm, 150 pairs of it, and the model that they give."""
    watched = WatchedArm(DRAWING, 21)
    pairs = watched.pairs(150)
    return watched, pairs, retrain(pairs, Start(DRAWING, obstacles=OBSTACLES), SMALL)


def gaps(first, second):
    return np.linalg.norm(first - second, axis=-1)


def write_arm(path, *joints, tip="0.1 0 0"):
    """A URDF from (type, xyz, axis, further elements) for each joint, with its chain."""
    parts = ['<link name="l0"/>']
    for i, (kind, xyz, axis, more) in enumerate([*joints, ("fixed", tip, "1 0 0", "")]):
        limits = "0.0 0.2" if kind == "prismatic" else "-1.3 1.3"
        parts.append(
            f'<link name="l{i + 1}"/><joint name="j{i + 1}" type="{kind}"><parent link="l{i}"/>'
            f'<child link="l{i + 1}"/><origin xyz="{xyz}"/><axis xyz="{axis}"/>{more}'
            '<limit lower="{}" upper="{}" effort="1" velocity="1"/></joint>'.format(*limits.split())
        )
    path.write_text(f'<robot name="arm">{"".join(parts)}</robot>')
    return read_chain(path)


THREE_JOINTS = (
    ("revolute", "0 0 0.1", "0 0 1", ""),
    ("revolute", "0.03 0 0.05", "0 1 0", ""),
    ("revolute", "0.2 0 0", "0 0.8 0.6", ""),
)
