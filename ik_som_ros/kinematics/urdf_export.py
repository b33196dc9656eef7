"""Write a learned chain's geometry as a URDF, and say what is lost on the way."""

from __future__ import annotations

import warnings
from dataclasses import replace
from xml.etree.ElementTree import Comment, Element, SubElement, indent, tostring

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy.spatial.transform import Rotation

from ik_som_ros.files import PathLike, atomic_write
from ik_som_ros.kernels.records import Array
from ik_som_ros.kinematics.chain import Chain, z_onto
from ik_som_ros.kinematics.sag import sag_angles
from ik_som_ros.kinematics.urdf import joint_axis, joint_origin, read_robot

UNNAMED_BASE = "base"


def export_urdf(
    path: PathLike, chain: Chain, backlash: Array, drawn: tuple[PathLike, Chain] | None = None
) -> str:
    """Write the URDF, and return a sentence on what it cannot hold.

    ``drawn`` is the URDF that the chain was learned from, with its chain. The result is that file with its
    joints' origins moved, so its links, meshes and other branches stay. Without it, a bare chain is written.
    """
    ideal = drawn[1].curves if drawn else np.tile([0.0, 1.0, 0.0, 0.0], (len(chain.axis_names), 1))
    rigid = _rigid(chain, ideal)
    robot = _corrected(read_robot(drawn[0]), drawn[1], rigid) if drawn else _bare(rigid)
    losses = _losses(chain, rigid, backlash)
    robot.insert(0, Comment(f" Learned by ik_som_ros: {losses}. "))
    indent(robot)
    with atomic_write(path) as file:
        file.write(tostring(robot, encoding="utf-8", xml_declaration=True) + b"\n")
    return losses


def _postures(chain: Chain) -> Array:
    return np.random.default_rng(0).uniform(*chain.span, (2000, len(chain.joint_names)))


def _rigid(chain: Chain, ideal: Array) -> Chain:
    """The chain with ideal servos and no sag. Each zero moves into its origin, with the average of both."""
    postures = _postures(chain)
    zeros = polyval(postures[:, chain.variables], (chain.curves - ideal).T, tensor=False).mean(axis=0)
    zeros += sag_angles(chain, postures).mean(axis=0)
    moves = np.tile(np.eye(4), (len(chain.origins), 1, 1))
    moves[:-1, :3, :3] = Rotation.from_rotvec(np.outer(zeros * ~chain.prismatic, (0, 0, 1))).as_matrix()
    moves[:-1, 2, 3] = zeros * chain.prismatic
    return replace(chain, origins=chain.origins @ moves, curves=ideal, compliance=np.zeros(len(ideal)))


def _losses(chain: Chain, rigid: Chain, backlash: Array) -> str:
    effects = {
        "servo curves": not np.allclose(chain.curves[:, 1:], rigid.curves[:, 1:]),
        "sag": chain.compliance.any(),
        "backlash": backlash.any(),
    }
    if not any(effects.values()):
        return "the URDF holds all that was learned"
    postures = _postures(chain)
    play = backlash * np.random.default_rng(1).choice([-1, 1], postures.shape)
    gaps = np.linalg.norm(chain.fingertips(postures - play) - rigid.fingertips(postures), axis=1) * 1e3
    lost = ", ".join(name for name, found in effects.items() if found)
    return (
        f"a URDF cannot hold the learned {lost}; "
        f"its fingertip is {gaps.mean():.1f} mm from the model's on average, and up to {gaps.max():.1f} mm"
    )


def _corrected(robot: Element, drawing: Chain, rigid: Chain) -> Element:
    changes = np.linalg.inv(drawing.origins) @ rigid.origins
    joints = robot.findall("joint")
    for joint in joints:
        if joint.attrib["name"] in drawing.axis_names:
            aligned, change = (
                z_onto(joint_axis(joint)),
                changes[drawing.axis_names.index(joint.attrib["name"])],
            )
            _set_origin(joint, joint_origin(joint) @ aligned @ change @ aligned.T)
    last = next(j for j in joints for child in j.findall("child") if child.get("link") == drawing.tip_frame)
    if last.get("type") == "fixed":
        _set_origin(last, joint_origin(last) @ changes[-1])
    else:
        measured = f"{drawing.tip_frame}_measured"
        _attach(robot, f"{measured}_joint", "fixed", (drawing.tip_frame, measured), changes[-1])
    return robot


def _bare(chain: Chain) -> Element:
    robot = Element("robot", name="learned_arm")
    links = [
        chain.base_frame or UNNAMED_BASE,
        *(f"{name}_link" for name in chain.axis_names),
        chain.tip_frame,
    ]
    SubElement(robot, "link", name=links[0])
    for a, (name, j) in enumerate(zip(chain.axis_names, chain.variables, strict=True)):
        joint = _attach(robot, name, "revolute", (links[a], links[a + 1]), chain.origins[a])
        SubElement(joint, "axis", xyz="0 0 1")
        # The format demands an effort and a velocity, which pairs do not show.
        SubElement(
            joint,
            "limit",
            lower=_text([chain.lower[j]]),
            upper=_text([chain.upper[j]]),
            effort="1",
            velocity="1",
        )
    _attach(robot, f"{chain.tip_frame}_joint", "fixed", (links[-2], links[-1]), chain.origins[-1])
    return robot


def _attach(robot: Element, name: str, kind: str, links: tuple[str, str], origin: Array) -> Element:
    """Add a joint, and the link that it carries."""
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=links[0])
    SubElement(joint, "child", link=links[1])
    _set_origin(joint, origin)
    SubElement(robot, "link", name=links[1])
    return joint


def _set_origin(joint: Element, transform: Array) -> None:
    origin = joint.find("origin")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Gimbal lock")  # The angles are then not unique, but still right.
        rpy = Rotation.from_matrix(transform[:3, :3]).as_euler("xyz")
    (SubElement(joint, "origin") if origin is None else origin).attrib = {
        "xyz": _text(transform[:3, 3]),
        "rpy": _text(rpy),
    }


def _text(values: Array | list[float]) -> str:
    return " ".join(f"{round(float(value), 10) + 0.0:.10g}" for value in values)
