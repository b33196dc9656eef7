"""Train a model from a chain, or from joint/fingertip pairs alone."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ik_som_ros.errors import InputError
from ik_som_ros.files import cache_folder, shipped
from ik_som_ros.kernels import learning
from ik_som_ros.kernels.jit import COMPILED
from ik_som_ros.kernels.records import Array
from ik_som_ros.kinematics.chain import Chain, check_limits, numbers
from ik_som_ros.kinematics.obstacles import Clearance, Obstacles, read_obstacles
from ik_som_ros.kinematics.urdf import read_chain
from ik_som_ros.models.atlas import Atlas
from ik_som_ros.models.grid import MAX_CELLS, Grid
from ik_som_ros.models.lattice import Lattice, compete, handicaps
from ik_som_ros.models.learned import Learned
from ik_som_ros.models.model import Model

MAX_SAMPLES = 4_000_000
TRUST_CELLS = 3.0
PAST_LIMITS = 0.04  # of each range is sampled beyond the limits and clipped, so that their faces are covered

Progress = Callable[[str], None]  # told each stage as it starts


@dataclass(frozen=True)
class LatticeSettings:
    cells: int = 48 if COMPILED else 20  # along the workspace's longest side
    samples: int = 2**19 if COMPILED else 2**13  # postures drawn from a chain

    def __post_init__(self) -> None:
        if not 2 <= self.cells <= MAX_CELLS:
            raise InputError(f"{self.cells} cells a side is outside the limits of 2 to {MAX_CELLS}")
        if not 1000 <= self.samples <= MAX_SAMPLES:
            raise InputError(f"{self.samples} samples is outside the limits of 1000 to {MAX_SAMPLES}")


def quiet(_stage: str) -> None:
    """Show no progress."""


def train_from_chain(
    chain: Chain,
    settings: LatticeSettings | None = None,
    *,
    finger_axis: ArrayLike | None = None,
    knows_finger: bool = True,
    obstacles: Obstacles | None = None,
    learned: Learned | None = None,
    drawing: Chain | None = None,
    progress: Progress = quiet,
) -> Model:
    """``finger_axis`` is in the tip frame. Without it, the chain's default is used, or none if not ``knows_finger``."""
    settings = settings or LatticeSettings()
    axis = (
        _unit(finger_axis)
        if finger_axis is not None
        else chain.default_finger_axis()
        if knows_finger
        else None
    )
    clearance = Clearance(chain, obstacles)

    progress("sampling postures")
    joints = _clear_samples(clearance, settings.samples)
    positions, velocity = _survey(clearance, joints)
    _check_movement(positions)

    progress("learning the lattice")
    grid = Grid.around(positions, settings.cells)
    filled, winners = compete(grid, positions, handicaps(joints, velocity, *chain.span))
    postures = np.empty((len(winners), len(chain.joint_names)))
    learning.pull(clearance.packed, joints[winners], grid.centres(np.argwhere(filled)), postures)
    reached, velocity = _survey(clearance, postures)
    units = clearance.packed["unit"][0, : postures.shape[1], None]
    lattice = Lattice.of(grid, filled, reached, postures, velocity, TRUST_CELLS * grid.spacing, units)

    progress("filling the atlas")
    atlas = Atlas.of(joints, positions)
    limits = (chain.lower, chain.upper)
    return Model(
        chain.joint_names, *limits, chain.base_frame, lattice, chain, atlas, axis, obstacles, learned, drawing
    )


def train_from_pairs(
    joint_names: tuple[str, ...],
    joints: Array,
    positions: Array,
    settings: LatticeSettings | None = None,
    *,
    frame: str = "",
    progress: Progress = quiet,
) -> Model:
    """The lattice alone, with no kinematics. It answers in the pairs' frame, within the joint ranges they cover."""
    joints, positions = numbers(joints, "joints"), numbers(positions, "positions")
    n = len(joint_names)
    if joints.shape != (len(joints), n) or positions.shape != (len(joints), 3):
        raise InputError(
            f"expected rows of {n} joints and as many of x, y, z, not {joints.shape} and {positions.shape}"
        )
    if len(joints) < _neighbours(n):
        raise InputError(
            f"{len(joints)} pairs are too few: a lattice for {n} joints needs at least {_neighbours(n)}"
        )
    if not (np.isfinite(joints).all() and np.isfinite(positions).all()):
        raise InputError("the pairs hold NaN or infinite values")
    lower, upper = joints.min(axis=0), joints.max(axis=0)
    check_limits(tuple(joint_names), lower, upper)
    _check_movement(positions)
    if (upper - lower).max() < 1e-4:
        raise InputError("no joint moves in these pairs, so there is nothing to learn")

    progress("regressing Jacobians")
    velocity, misfit, spread = _regress(joints, positions)
    progress("learning the lattice")
    grid = Grid.around(positions, (settings or LatticeSettings()).cells)
    # A sample that its neighbours contradict is a wild reading, and must not become a node.
    handicap = handicaps(joints, velocity, lower, upper) + (misfit / (3 * np.median(misfit) + 1e-12)) ** 2
    believed = np.flatnonzero(misfit <= 6 * np.median(misfit) + 1e-9)
    filled, winners = compete(grid, positions[believed], 0.5 * handicap[believed])
    winners = believed[winners]
    trust = max(TRUST_CELLS * grid.spacing, spread)
    lattice = Lattice.of(grid, filled, positions[winners], joints[winners], velocity[winners], trust, 1.0)
    return Model(tuple(joint_names), lower, upper, frame, lattice)


def shipped_model_path(progress: Progress = quiet) -> Path:
    """The model of the shipped arm, trained into the user's cache on first use."""
    urdf, obstacles = shipped("config/arm.urdf"), shipped("config/obstacles.yaml")
    recipe = [urdf, obstacles, *sorted(Path(__file__).parent.glob("*.py"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in recipe) + bytes([COMPILED])).hexdigest()
    path = cache_folder() / f"pointing_arm-{digest[:12]}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        train_from_chain(read_chain(urdf), obstacles=read_obstacles(obstacles), progress=progress).save(path)
    return path


def _unit(axis: ArrayLike) -> Array:
    values = numbers(axis, "the finger axis")
    if values.shape != (3,) or not 1e-9 < np.linalg.norm(values) < np.inf:
        raise InputError(f"the finger axis must be three finite numbers, not all zero; got {axis}")
    return values / np.linalg.norm(values)


def _check_movement(positions: Array) -> None:
    if np.ptp(positions, axis=0).max() < 1e-6:
        raise InputError("the fingertip never moves, so there is nothing to learn")


def _clear_samples(clearance: Clearance, count: int) -> Array:
    lower, upper = clearance.chain.span
    shares = np.random.default_rng(0).uniform(-PAST_LIMITS, 1 + PAST_LIMITS, (count, len(lower)))
    joints = np.clip(lower + shares * (upper - lower), lower, upper)
    clear = clearance.clear(joints)
    if clear.mean() < 0.002:
        raise InputError(f"the obstacles leave almost no clear posture: {clearance.blocked(joints)}")
    return joints[clear]


def _survey(clearance: Clearance, joints: Array) -> tuple[Array, Array]:
    positions, velocity = np.empty((len(joints), 3)), np.empty((*joints.shape, 3))
    learning.survey(clearance.packed, joints, positions, velocity)
    return positions, velocity


def _neighbours(joint_count: int) -> int:
    return 4 * joint_count + 1


def _regress(joints: Array, positions: Array) -> tuple[Array, Array, float]:
    """Each sample's Jacobian, by a linear fit over its neighbours in joint space.

    Also how far each sample lies from that fit, and the usual distance to the next sample in the workspace.
    """
    from scipy.spatial import KDTree

    n = joints.shape[1]
    tree = KDTree(joints)
    velocity, misfit = np.empty((len(joints), n, 3)), np.empty(len(joints))
    for start in range(0, len(joints), 50_000):
        rows = slice(start, start + 50_000)
        distance, near = tree.query(joints[rows], _neighbours(n), workers=-1)
        reach = distance[:, -1:] + 1e-12
        weight = np.exp(-2 * (distance / reach) ** 2)[..., None]
        offsets = (joints[near] - joints[rows, None]) / reach[..., None]
        design = np.concatenate([offsets, np.ones_like(weight)], axis=2)
        weighted = (weight * design).transpose(0, 2, 1)
        normal = weighted @ design + 1e-6 * np.eye(n + 1)
        fit = np.linalg.solve(normal, weighted @ (positions[near] - positions[rows, None]))
        velocity[rows], misfit[rows] = fit[:, :n] / reach[..., None], np.linalg.norm(fit[:, n], axis=1)
    gaps, _ = KDTree(positions).query(positions[:: len(positions) // 2000 + 1], [4])
    return velocity, misfit, float(np.median(gaps))
