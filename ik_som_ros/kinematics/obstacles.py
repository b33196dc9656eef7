"""What the arm must not touch, and checks against it. This is checking, not planning."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ik_som_ros.errors import InputError
from ik_som_ros.files import PathLike, read_yaml
from ik_som_ros.kernels import clearance
from ik_som_ros.kernels.records import MAX_BOXES, Array
from ik_som_ros.kinematics.chain import Chain, numbers

FORMAT_VERSION = 1
MAX_METRES = 50.0
TOUCH_M = 1e-4  # how far the fingertip itself may be inside a surface that it touches


@dataclass(frozen=True)
class Box:
    """A keep-out box, square to the base frame."""

    name: str
    lower: tuple[float, ...]
    upper: tuple[float, ...]


@dataclass(frozen=True)
class Obstacles:
    """A floor, boxes, and a capsule around the link that follows each joint. Metres, in the base frame."""

    floor: float | None = None
    boxes: tuple[Box, ...] = ()
    link_radius: float = 0.02
    radii: dict[str, float] = field(default_factory=dict)  # by joint name, in place of link_radius
    pose: tuple[float, ...] = tuple(np.eye(4).ravel().tolist())  # of the base, for a model in another frame

    def moved(self, transform: Array) -> Obstacles:
        """The same obstacles, for a chain whose first origin has been multiplied by ``transform``."""
        return replace(self, pose=tuple((transform @ np.reshape(self.pose, (4, 4))).ravel().tolist()))

    def as_mapping(self) -> dict[str, Any]:
        """The content of an obstacles file."""
        return {
            "version": FORMAT_VERSION,
            "floor": self.floor,
            "boxes": {box.name: {"min": list(box.lower), "max": list(box.upper)} for box in self.boxes},
            "link_radius": self.link_radius,
            "radii": dict(self.radii),
        }

    @classmethod
    def from_mapping(cls, content: dict[str, Any]) -> Obstacles:
        """Check and convert the content of an obstacles file."""
        keys = cls().as_mapping()
        for key in content.keys() - keys:
            raise InputError(f"unknown key {key}; the keys are {', '.join(keys)}")
        if content.get("version", FORMAT_VERSION) not in (FORMAT_VERSION, str(FORMAT_VERSION)):
            raise InputError(
                f"version {content['version']} is not known; this release reads {FORMAT_VERSION}"
            )
        boxes, radii, floor = _named(content, "boxes"), _named(content, "radii"), content.get("floor")
        if len(boxes) > MAX_BOXES:
            raise InputError(f"{len(boxes)} boxes are over the limit of {MAX_BOXES}")
        return cls(
            floor=None if floor is None else float(_metres(floor, "floor", ())),
            boxes=tuple(_box(str(name), corners) for name, corners in boxes.items()),
            link_radius=_radius(content.get("link_radius", cls.link_radius), "link_radius"),
            radii={str(name): _radius(value, f"the radius of {name}") for name, value in radii.items()},
        )


def _named(content: dict[str, Any], key: str) -> dict[Any, Any]:
    entries = content.get(key) or {}
    if not isinstance(entries, dict):
        raise InputError(f"{key} must be 'name: value' entries")
    return entries


def _metres(value: Any, what: str, shape: tuple[int, ...]) -> Array:
    # YAML's yes and no would pass for 1 and 0.
    items = value if isinstance(value, list) else [value]
    plain = not any(isinstance(item, list | dict | bool) for item in items)
    values = numbers(value, what) if plain else np.array([])
    if values.shape != shape or not np.isfinite(values).all():
        raise InputError(f"{what} must be {'[x, y, z]' if shape else 'one number'}, finite and in metres")
    if np.abs(values).max() > MAX_METRES:
        raise InputError(f"{what} is {value}, which looks like millimetres; use metres")
    return values


def _radius(value: Any, what: str) -> float:
    radius = float(_metres(value, what, ()))
    if not 0 <= radius < 1:
        raise InputError(f"{what} is {radius:g}; it must be from 0 to under 1, in metres")
    return radius


def _box(name: str, corners: Any) -> Box:
    if not isinstance(corners, dict) or set(corners) != {"min", "max"}:
        raise InputError(f"box {name} needs exactly min: [x, y, z] and max: [x, y, z]")
    lower, upper = np.sort([_metres(corners[key], f"{key} of box {name}", (3,)) for key in corners], axis=0)
    return Box(name, tuple(lower.tolist()), tuple(upper.tolist()))


def read_obstacles(path: PathLike) -> Obstacles:
    """Read an obstacles file, such as ``config/obstacles.yaml``."""
    content = read_yaml(path)
    try:
        return Obstacles.from_mapping(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


class Clearance:
    """Checks one arm's postures. With ``obstacles`` None, every posture is clear.

    ``margin`` is the extra room at the fingertip. It shrinks towards the base, as an arm's errors do.
    """

    def __init__(self, chain: Chain, obstacles: Obstacles | None, margin: float = 0.0) -> None:
        self.chain, self.obstacles = chain, obstacles
        self.packed = chain.packed()
        if obstacles is not None:
            _pack(self.packed[0], chain, obstacles, margin)
        gains = np.bincount(chain.variables, np.abs(chain.curves[:, 1]))
        self._levers = gains * np.where(chain.sliding, 1.0, chain.length)

    def clear(self, postures: ArrayLike) -> Array:
        """For each row of joints, whether it touches nothing."""
        return self._contacts(postures) == clearance.CLEAR

    def blocked(self, joints: ArrayLike) -> str | None:
        """What the posture (or the first of several) touches, in words, or None."""
        found = self._contacts(joints)
        found = found[found != clearance.CLEAR]
        return self._describe(int(found[0])) if len(found) else None

    def objection(self, postures: ArrayLike) -> str | None:
        """What the straight joint moves from each posture to the next would hit, in words, or None.

        An arm that starts inside an obstacle may move as long as it gets no deeper.
        """
        rows = self.chain.postures(postures)
        if self.obstacles is None or not len(rows):
            return None
        found = clearance.sweep(self.packed, rows, self._levers)
        return None if found == clearance.CLEAR else self._describe(found)

    def blocked_along(self, postures: ArrayLike) -> str | None:
        """Like ``objection``, but the start must be clear too."""
        return self.blocked(self.chain.postures(postures)[:1]) or self.objection(postures)

    def _contacts(self, joints: ArrayLike) -> Array:
        postures = self.chain.postures(joints)
        found = np.full(len(postures), clearance.CLEAR)
        if self.obstacles is not None:
            clearance.contacts(self.packed, postures, found)
        return found

    def _describe(self, contact: int) -> str:
        assert self.obstacles is not None
        link, what = divmod(contact, clearance.STRIDE)
        if what >= clearance.FIRST_LINK:
            other = f"the link after {self.chain.axis_names[what - clearance.FIRST_LINK]}"
        elif what >= clearance.FIRST_BOX:
            other = f"the box {self.obstacles.boxes[what - clearance.FIRST_BOX].name}"
        else:
            other = "the floor"
        return f"the link after {self.chain.axis_names[link]} touches {other}"


def _pack(arm: Any, chain: Chain, obstacles: Obstacles, margin: float) -> None:
    for name in obstacles.radii.keys() - set(chain.axis_names):
        raise InputError(f"radii names {name}, but the joints are {', '.join(chain.axis_names)}")
    m = len(chain.axis_names)
    lengths = np.linalg.norm(chain.origins[1:, :3, 3], axis=1)
    reached = np.cumsum(lengths)
    radii = np.array([obstacles.radii.get(name, obstacles.link_radius) for name in chain.axis_names])
    # The last capsule stops short and a bare line goes on, so a finger tilted up to 60° can touch down.
    solid = np.flatnonzero(lengths > 0.01 * chain.length)
    last = solid[-1] if len(solid) else m - 1
    arm["cover"] = 1.0
    arm["cover"][last] = max(1 - 2 * radii[last] / max(lengths[last], 1e-9), 0.0)
    radii = radii + margin * reached / max(reached[-1], 1e-9)

    if len(obstacles.pose) != 16 or not np.isfinite(obstacles.pose).all():
        raise InputError("the obstacles' pose is not a 4 × 4 transform")
    arm["fenced"] = True
    arm["finger_link"], arm["tip_radius"] = last, margin - TOUCH_M
    arm["fence_frame"] = np.linalg.inv(np.reshape(obstacles.pose, (4, 4)))[:3]
    arm["floor"] = -np.inf if obstacles.floor is None else obstacles.floor
    arm["boxes"] = len(obstacles.boxes)
    for index, box in enumerate(obstacles.boxes):
        arm["box"][index] = box.lower, box.upper
    telescopic = np.append(chain.prismatic[1:], False)
    arm["radius"][:m] = np.where(np.isin(np.arange(m), [*solid, last]) | telescopic, radii, -1.0)
    for a in range(m):
        # Links joined by less than their own thickness overlap in ordinary postures.
        apart = [b for b in range(a + 2, m) if reached[b - 1] - reached[a] > radii[a] + radii[b:].max()]
        arm["first_rival"][a] = min(apart, default=m)
