"""Read one chain out of a URDF or xacro file. Meshes, inertia and effort limits play no part."""

from __future__ import annotations

from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers.expat import ExpatError, ParserCreate

import numpy as np

from ik_som_ros.errors import InputError
from ik_som_ros.files import PathLike, check_file
from ik_som_ros.kernels.records import MAX_ANGLE, Array
from ik_som_ros.kinematics.chain import Chain, z_onto

MAX_URDF_BYTES = 20_000_000
MAX_URDF_JOINTS = 2000  # in the whole file, fixed ones included
MOVING = ("revolute", "continuous", "prismatic")


def read_robot(path: PathLike) -> Element:
    """The ``<robot>`` element of a URDF, with any xacro expanded."""
    path = check_file(path, MAX_URDF_BYTES)
    try:
        robot = _parse(path.read_bytes().lstrip())
        robot = _parse(_expand(path)) if _has_macros(robot) else robot
    except (ExpatError, OSError, LookupError, ValueError) as error:
        raise InputError(f"{path}: not a readable URDF: {error}") from error
    if robot.tag != "robot":
        raise InputError(f"{path}: not a URDF: its top element is <{robot.tag}>, not <robot>")
    return robot


def read_chain(path: PathLike, base: str | None = None, tip: str | None = None) -> Chain:
    """The chain from ``base`` (by default the root) to ``tip`` (by default the only leaf)."""
    robot = read_robot(path)
    try:
        return _build(robot, base, tip)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _parse(content: bytes | str) -> Element:
    """Without namespaces, like ROS's own parser: URDFs in use have default ones, and undeclared prefixes."""
    parser, tree = ParserCreate(), TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler = tree.start, tree.end
    parser.CharacterDataHandler = tree.data
    parser.Parse(content, True)
    return tree.close()


def _has_macros(robot: Element) -> bool:
    values = (value for element in robot.iter() for value in element.attrib.values())
    expressions = "xmlns:xacro" in robot.attrib and any("${" in value or "$(" in value for value in values)
    return expressions or any(element.tag.startswith("xacro:") for element in robot.iter())


def _expand(path: Path) -> str:
    import xacro

    try:
        return str(xacro.process_file(str(path)).toxml())
    except Exception as error:  # xacro evaluates the file's own expressions, so anything can be raised
        raise InputError(f"xacro could not expand it: {' '.join(str(error).split())}") from error


def _link(joint: Element, role: str) -> str:
    element = joint.find(role)
    name = None if element is None else element.get("link")
    if not name:
        raise InputError(f"joint {joint.get('name')} names no {role} link")
    return name


def _numbers(joint: Element, tag: str, attribute: str, default: str) -> Array:
    element = joint.find(tag)
    text = default if element is None else element.get(attribute, default)
    count = len(default.split())
    try:
        values = np.array(text.split(), float)
    except ValueError:
        values = np.array([])
    if len(values) != count or not np.isfinite(values).all():
        raise InputError(
            f'joint {joint.get("name")}: <{tag} {attribute}="{text}"> needs {count} finite number(s)'
        )
    return values


def joint_origin(joint: Element) -> Array:
    transform = np.eye(4)
    for axis, angle in enumerate(_numbers(joint, "origin", "rpy", "0 0 0")):
        turn, (a, b) = np.eye(4), ((axis + 1) % 3, (axis + 2) % 3)
        turn[[a, a, b, b], [a, b, a, b]] = np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)
        transform = turn @ transform
    transform[:3, 3] = _numbers(joint, "origin", "xyz", "0 0 0")
    return transform


def joint_axis(joint: Element) -> Array:
    axis = _numbers(joint, "axis", "xyz", "1 0 0")
    if not 1e-9 < np.abs(axis).max() < MAX_ANGLE:
        raise InputError(f"joint {joint.get('name')}: the axis {axis.tolist()} has no usable direction")
    return axis / np.linalg.norm(axis)


def _has_limits(joint: Element) -> bool:
    return any(joint.find(f"limit[@{side}]") is not None for side in ("lower", "upper"))


def _limits(joint: Element) -> tuple[float, float]:
    name = joint.get("name")
    if joint.get("type") == "continuous":
        return -np.inf, np.inf
    if not _has_limits(joint):
        raise InputError(f"joint {name} needs <limit lower upper>, or the type continuous")
    # Some makers' files give the two the other way round.
    lower, upper = sorted(float(_numbers(joint, "limit", side, "0")[0]) for side in ("lower", "upper"))
    if joint.get("type") == "revolute" and 30 <= max(-lower, upper) <= 360:
        raise InputError(f"joint {name}: limits {lower:g} to {upper:g} look like degrees; URDF takes radians")
    return (
        (-np.inf, np.inf) if joint.get("type") == "revolute" and upper - lower > MAX_ANGLE else (lower, upper)
    )


def _ancestry(link: str, joint_above: dict[str, Element]) -> list[str]:
    """The link, its parent, and so on to the root."""
    links = {link: None}
    while link in joint_above:
        link = _link(joint_above[link], "parent")
        if link in links:
            raise InputError(f"the links form a loop through {link}")
        links[link] = None
    return list(links)


def _route(joints: list[Element], base: str | None, tip: str | None) -> tuple[str, str, list[Element]]:
    joint_above: dict[str, Element] = {}
    for joint in joints:
        child = _link(joint, "child")
        if joint_above.setdefault(child, joint) is not joint:
            raise InputError(f"link {child} has two parents, so the links form a loop")
    parents = {_link(joint, "parent") for joint in joints}
    known = sorted(parents | set(joint_above))
    for link in (base, tip):
        if link is not None and link not in known:
            raise InputError(f"no link is named {link}; the links are {', '.join(known)}")
    if tip is None:
        leaves = [link for link in joint_above if link not in parents]
        if not leaves:
            raise InputError("the links form a loop" if joints else "it has no joints")
        leaves = [leaf for leaf in leaves if base is None or base in _ancestry(leaf, joint_above)[1:]]
        if len(leaves) != 1:
            listed = ", ".join(leaves) or "none"
            raise InputError(f"choose the fingertip with --tip, or tip:= in ROS; the candidates are {listed}")
        tip = leaves[0]
    links = _ancestry(tip, joint_above)
    base = links[-1] if base is None else base
    if base not in links:
        raise InputError(
            f"{base} is not above {tip}; the links above it are {', '.join(links[1:]) or 'none'}"
        )
    return base, tip, [joint_above[link] for link in reversed(links[: links.index(base)])]


def _leader(joint: Element, by_name: dict[str, Element]) -> tuple[str, float, float]:
    """The joint that drives this one, with the offset and multiplier from its value to this one's."""
    offset, multiplier = 0.0, 1.0
    for _ in by_name:
        mimic = joint.find("mimic")
        if mimic is None:
            return joint.attrib["name"], offset, multiplier
        offset += multiplier * _numbers(joint, "mimic", "offset", "0")[0]
        multiplier *= _numbers(joint, "mimic", "multiplier", "1")[0]
        leader = by_name.get(mimic.get("joint", ""))
        if leader is None or leader.get("type") not in MOVING:
            raise InputError(
                f"joint {joint.get('name')} mimics {mimic.get('joint')}, which is no moving joint"
            )
        joint = leader
    raise InputError(f"the mimic joints form a loop through {joint.get('name')}")


def _within_mimic(
    leader: tuple[float, float], mimic: Element, offset: float, multiplier: float
) -> tuple[float, float]:
    """The part of a leader's range that keeps its mimic within limits.

    Some makers give a mimic limits that its rule never reaches, and those say nothing of the arm.
    """
    if not (multiplier and _has_limits(mimic)):
        return leader
    low, high = sorted((bound - offset) / multiplier for bound in _limits(mimic))
    low, high = max(low, leader[0]), min(high, leader[1])
    return (low, high) if high - low > 1e-3 else leader


def _build(robot: Element, base: str | None, tip: str | None) -> Chain:
    joints = robot.findall("joint")
    if len(joints) > MAX_URDF_JOINTS:
        raise InputError(f"{len(joints)} joints are over the limit of {MAX_URDF_JOINTS} a file")
    by_name = {joint.get("name", ""): joint for joint in joints}
    if len(by_name) != len(joints) or "" in by_name:
        raise InputError("each joint needs a name of its own")
    base, tip, route = _route(joints, base, tip)

    moving, origins, pending = [], [], np.eye(4)
    for joint in route:
        pending = pending @ joint_origin(joint)
        if joint.get("type") in MOVING:
            aligned = z_onto(joint_axis(joint))
            moving.append(joint)
            origins.append(pending @ aligned)
            pending = aligned.T
        elif joint.get("type") != "fixed":
            raise InputError(
                f"joint {joint.get('name')} is {joint.get('type')}; use {', '.join(MOVING)} or fixed"
            )
    if not moving:
        raise InputError(f"no joint moves between {base} and {tip}")

    drives = [_leader(joint, by_name) for joint in moving]
    axis_names = tuple(joint.attrib["name"] for joint in moving)
    leaders = [leader for leader, _, _ in drives]
    names = tuple(dict.fromkeys(name for name in (*axis_names, *leaders) if name in leaders))
    limits = {name: _limits(by_name[name]) for name in names}
    for joint, (leader, offset, multiplier) in zip(moving, drives, strict=True):
        if joint.get("name") != leader:
            limits[leader] = _within_mimic(limits[leader], joint, offset, multiplier)
    lower, upper = np.array(list(limits.values())).T
    return Chain.rigid(
        names,
        np.array([*origins, pending]),
        lower=lower,
        upper=upper,
        base_frame=base,
        tip_frame=tip,
        axis_names=axis_names,
        prismatic=np.array([joint.get("type") == "prismatic" for joint in moving]),
        variables=np.array([names.index(leader) for leader in leaders]),
        curves=np.array([(offset, multiplier, 0.0, 0.0) for _, offset, multiplier in drives]),
    )
