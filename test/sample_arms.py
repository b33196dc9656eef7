"""Arms for the tests, and Pinocchio as an independent forward pass."""

from functools import cache
from xml.etree.ElementTree import fromstring, tostring

import numpy as np
import pinocchio

from ik_som_ros.kinematics.urdf import read_chain
from ik_som_ros.models.training import LatticeSettings, train_from_chain
from ik_som_ros.solver import Solver

SMALL = LatticeSettings(cells=24, samples=60_000)
UP = np.array([0, -np.pi / 3, 2 * np.pi / 3, -np.pi / 3, 0])
DOWN = -UP
PUBLISHED = [
    ("so101", "base_link", "gripper_frame_link", 5),
    ("inmoov", "torso_link", "r_hand_link", 5),
    ("inmoov", "torso_link", "r_index3_link", 6),
    ("moveo", "base_link", "Link_5", 5),
    ("koch", "base_link", "gripper_tcp", 5),
    ("braccio", "base_link", "wrist_roll_link", 5),
    ("ur5", "base_link", "tool0", 6),
    ("panda", "panda_link0", "panda_hand_tcp", 7),
]


def joint(xyz, axis, lower=-2.6, upper=2.6, kind="revolute", rpy="0 0 0", extra=""):
    limit = f'<limit lower="{lower}" upper="{upper}" effort="1" velocity="1"/>'
    return kind, f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>{limit}{extra}'


def urdf(joints, tip="0.05 0 0"):
    """Links l0, l1, ... tip, joined by j1, j2, ..."""
    parts = [*joints, ("fixed", f'<origin xyz="{tip}"/>')]
    links = [f"l{i}" for i in range(len(parts))] + ["tip"]
    body = "".join(f'<link name="{link}"/>' for link in links)
    for i, (kind, inside) in enumerate(parts):
        ends = f'<parent link="{links[i]}"/><child link="{links[i + 1]}"/>'
        body += f'<joint name="j{i + 1}" type="{kind}">{ends}{inside}</joint>'
    return f'<robot name="arm">{body}</robot>'


def planar_arm(**changes):
    """Five joints: a turntable, three parallel bends and a twist. At zero it reaches (0.5, 0, 0.1)."""
    layout = {
        "j1": ("0 0 0.1", "0 0 1"),
        "j2": ("0 0 0", "0 1 0"),
        "j3": ("0.2 0 0", "0 1 0"),
        "j4": ("0.2 0 0", "0 1 0"),
        "j5": ("0.05 0 0", "1 0 0"),
    }
    return urdf([joint(*place, **changes.get(name, {})) for name, place in layout.items()])


def random_arm(seed, count):
    """Oblique, unnormalised axes; tight, wide and endless limits; now and then a slide."""
    rng = np.random.default_rng(seed)

    def words(scale):
        return " ".join(map(str, rng.uniform(-scale, scale, 3)))

    joints = []
    for kind in rng.choice(["revolute", "continuous", "prismatic"], count, p=[0.75, 0.15, 0.1]):
        middle, half = rng.uniform(-3, 3), rng.choice([0.4, 1.0, 2.0, 5.0])
        limits = (0, 0.1) if kind == "prismatic" else (middle - half, middle + half)
        joints.append(joint(words(0.12), words(3), *limits, kind, words(3)))
    return urdf(joints, words(0.08))


def chain_of(text, folder, **links):
    path = folder / "arm.urdf"
    path.write_text(text)
    return read_chain(path, **links)


def solver_of(text, folder, **options):
    return Solver(train_from_chain(chain_of(text, folder), SMALL, **options))


def postures(chain, count, seed=0):
    lower, upper = np.maximum(chain.lower, -7), np.minimum(chain.upper, 9)
    return np.random.default_rng(seed).uniform(lower, upper, (count, len(lower)))


@cache
def _reference(text):
    """Pinocchio's model, with mimic joints made free, since it wants a leader to come first."""
    robot, mimics = fromstring(text), {}
    for element in robot.findall("joint"):
        if (mimic := element.find("mimic")) is not None:
            rule = mimic.attrib
            mimics[element.get("name")] = (
                rule["joint"],
                float(rule.get("multiplier", 1)),
                float(rule.get("offset", 0)),
            )
            element.remove(mimic)
        for limit in element.findall("limit"):
            limit.attrib = {"lower": "-1", "upper": "1", "effort": "1", "velocity": "1"}
    model = pinocchio.buildModelFromXML(tostring(robot, encoding="unicode"))
    return model, model.createData(), mimics


def true_poses(text, chain, rows, link=None):
    """The tip, or another link, in the base frame: (N, 4, 4)."""
    model, data, mimics = _reference(text)

    def value(name, named):
        if name in mimics:
            leader, multiplier, offset = mimics[name]
            return multiplier * value(leader, named) + offset
        return named.get(name, 0.0)

    poses = []
    for row in np.atleast_2d(rows):
        named = dict(zip(chain.joint_names, row, strict=True))
        step = np.array([value(name, named) for name in list(model.names)[1:]])
        pinocchio.framesForwardKinematics(
            model, data, pinocchio.integrate(model, pinocchio.neutral(model), step)
        )
        base, tip = (
            data.oMf[model.getFrameId(name, pinocchio.BODY)]
            for name in (chain.base_frame, link or chain.tip_frame)
        )
        poses.append((base.inverse() * tip).homogeneous)
    return np.array(poses)


def true_tips(text, chain, rows):
    return true_poses(text, chain, rows)[:, :3, 3]


def angle_between(a, b):
    return np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), np.sum(np.multiply(a, b), axis=-1))


def network_joints(network, point, code):
    """A network's answer by plain NumPy, from the description in docs/formats.md."""
    encoding, n = network.encoding, len(network.encoding.bits)
    x, y, z = (np.asarray(point) - encoding.origin) @ encoding.axes
    r, azimuth, on = np.hypot(x, y), np.arctan2(y, x), (code & encoding.bits) > 0
    values = [2 * x, 2 * y, 2 * z, 4 * r - 2, 4 * np.hypot(r, z) - 2, x / r, y / r, np.arctan2(z, r), azimuth]
    values = np.append(values, np.where(on, 1, -1) * (encoding.bits > 0))
    for weights, biases in zip(network.weights, network.biases, strict=True):
        outputs = values @ weights + biases
        values = np.tanh(outputs)
    backwards = outputs[-1] > 0
    offsets = outputs[n:-1] if backwards else outputs[:n]
    if encoding.swivels:
        offsets[0] = np.angle(np.exp(1j * (offsets[0] + azimuth + np.pi * backwards)))
    return np.clip(
        encoding.middle + encoding.units * offsets, *encoding.ranges[on.astype(int), :, range(n)].T
    )
