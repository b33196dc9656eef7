"""The arms that solvers are compared on, with Pinocchio as their independent forward model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import Element, SubElement, parse, tostring

import numpy as np
import pinocchio

from ik_som_ros.files import shipped
from ik_som_ros.kernels.records import Array
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.kinematics.urdf import read_chain
from ik_som_ros.models.training import train_from_chain
from ik_som_ros.solver import Solver

ROBOTS = Path(__file__).resolve().parents[2] / "shared" / "robots"
PUBLISHED = {
    "SO-101": ("so101.urdf", "base_link", "gripper_frame_link"),
    "InMoov": ("inmoov.urdf", "torso_link", "r_index3_link"),
    "UR5": ("ur5.urdf", "base_link", "tool0"),
    "Panda": ("panda.urdf", "panda_link0", "panda_hand_tcp"),
}
OURS = "our arm"
LOCKED = "index"  # joints with this in their name: InMoov's finger

_folder = TemporaryDirectory(prefix="ik_som_arms_")


@dataclass(frozen=True, eq=False)
class Arm:
    """``urdf`` holds one bare chain of revolute joints, from the link ``base`` to the link ``tip``."""

    name: str
    urdf: Path

    @cached_property
    def chain(self) -> Chain:
        return read_chain(self.urdf)

    @cached_property
    def solver(self) -> Solver:
        solver = Solver(train_from_chain(self.chain))
        solver.warm_up()
        return solver

    @cached_property
    def reference(self) -> pinocchio.Model:
        return pinocchio.buildModelFromUrdf(str(self.urdf))

    @property
    def limits(self) -> tuple[Array, Array]:
        return self.reference.lowerPositionLimit.copy(), self.reference.upperPositionLimit.copy()

    @property
    def middle(self) -> Array:
        return np.mean(self.limits, axis=0)

    def postures(self, count: int, seed: int) -> Array:
        """Uniform within the limits."""
        return np.random.default_rng(seed).uniform(*self.limits, (count, self.reference.nq))

    def poses(self, postures: Array) -> Array:
        """The tip's 4 × 4 pose for each row, by Pinocchio."""
        model, poses = self.reference, np.empty((len(postures), 4, 4))
        data, tip = model.createData(), model.getFrameId("tip")
        for row, posture in enumerate(postures):
            pinocchio.forwardKinematics(model, data, posture)
            poses[row] = pinocchio.updateFramePlacement(model, data, tip).homogeneous
        return poses


def our_arm() -> Arm:
    return _cut(OURS, shipped("config/arm.urdf"), "base_link", "fingertip")


def named_arms(*only: str) -> Iterator[Arm]:
    """The published arms, or those named in ``only``, then ours."""
    for name in only or PUBLISHED:
        file, base, tip = PUBLISHED[name]
        if (ROBOTS / file).exists():
            yield _cut(name, ROBOTS / file, base, tip)
        else:
            print(f"skipped: {name}, as ../shared/robots/{file} is absent", flush=True)
    yield our_arm()


def random_arm(joints: int) -> Arm:
    """Oblique axes, links of 5 to 20 cm in any direction, and 60° to 140° of travel off centre."""
    random, route = np.random.default_rng(joints), []
    for j in range(joints + 1):
        link, axis = (vector / np.linalg.norm(vector) for vector in random.normal(size=(2, 3)))
        centre, half = random.uniform(-1, 1), np.radians(random.uniform(30, 70))
        joint = Element("joint", name=f"joint_{j}", type="revolute" if j < joints else "fixed")
        xyz, rpy = link * random.uniform(0.05, 0.2), random.uniform(-np.pi, np.pi, 3)
        SubElement(joint, "origin", xyz=words(xyz), rpy=words(rpy))
        SubElement(joint, "axis", xyz=words(axis))
        SubElement(joint, "limit", lower=str(centre - half), upper=str(centre + half))
        route.append(joint)
    return _bare(f"random {joints}R", route)


def words(values: Array) -> str:
    """Numbers as an XML attribute holds them."""
    return " ".join(map(str, values.tolist()))


def _cut(name: str, path: Path, base: str, tip: str) -> Arm:
    above = {joint.find("child").get("link"): joint for joint in parse(path).findall("joint")}
    route = []
    while tip != base:
        route.insert(0, above[tip])
        tip = above[tip].find("parent").get("link")
    return _bare(name, route)


def _origin(joint: Element) -> pinocchio.SE3:
    origin = {} if joint.find("origin") is None else joint.find("origin").attrib
    xyz, rpy = (np.array(origin.get(name, "0 0 0").split(), float) for name in ("xyz", "rpy"))
    return pinocchio.SE3(pinocchio.rpy.rpyToMatrix(rpy), xyz)


def _bare(name: str, route: list[Element]) -> Arm:
    """Write the moving joints alone, with their limits in order. Some peers misread anything more."""
    robot, links, pending = Element("robot", name="arm"), ["base"], pinocchio.SE3.Identity()

    def attach(joint_name: str, kind: str, link: str) -> Element:
        joint = SubElement(robot, "joint", name=joint_name, type=kind)
        SubElement(joint, "parent", link=links[-1])
        SubElement(joint, "child", link=link)
        rpy = pinocchio.rpy.matrixToRpy(pending.rotation)
        SubElement(joint, "origin", xyz=words(pending.translation), rpy=words(rpy))
        links.append(link)
        return joint

    for source in route:
        pending = pending * _origin(source)
        if source.get("type") != "fixed" and LOCKED not in source.get("name"):
            joint = attach(source.get("name"), "revolute", f"link_{len(links)}")
            joint.extend(source.findall("axis"))
            lower, upper = sorted((source.find("limit").get(side) for side in ("lower", "upper")), key=float)
            SubElement(joint, "limit", lower=lower, upper=upper, effort="1", velocity="1")
            pending = pinocchio.SE3.Identity()
    attach("tip_joint", "fixed", "tip")
    robot.extend([Element("link", name=link) for link in links])
    path = Path(_folder.name) / f"{name.replace(' ', '_')}.urdf"
    path.write_bytes(tostring(robot))
    return Arm(name, path)
