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
from ik_som_ros.models.regression import WILD, neighbours_needed, regress, step_error, usual_gap

MAX_SAMPLES = 4_000_000
TRUST_CELLS = 3.0
# With no kinematics nothing checks a step, so the pairs must vouch for it.
OWN_CELL = 1.5 * 3**0.5  # cells: the furthest that a winner can be from its cell's centre
USUAL_MISS = 0.01  # of the workspace's longest side: what a step may be expected to miss by
LONGEST_STEP = 0.8  # radians
PAST_LIMITS = 0.04  # of each range is sampled beyond the limits and clipped, so that their faces are covered
# Against nearness to a limit and to a singularity. The second hurts a lone linear step more than a descent.
REFINED_WEIGHTS, ONE_STEP_WEIGHTS = (0.6, 0.1), (2.0, 2.0)

Progress = Callable[[str], None]  # told each stage as it starts


@dataclass(frozen=True)
class LatticeSettings:
    cells: int = 36 if COMPILED else 14  # along the workspace's longest side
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
    """``finger_axis`` is in the tip frame. It defaults to the chain's, or to none if not ``knows_finger``."""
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
    filled, winners = compete(grid, positions, handicaps(joints, velocity, *chain.span, REFINED_WEIGHTS))
    postures = np.empty((len(winners), len(chain.joint_names)))
    learning.pull(clearance.packed, joints[winners], grid.centres(np.argwhere(filled)), postures)
    reached, velocity = _survey(clearance, postures)
    units = clearance.packed["unit"][0, : postures.shape[1], None]
    lattice = Lattice.of(grid, filled, reached, postures, velocity, TRUST_CELLS * grid.spacing, units)

    progress("filling the atlas")
    atlas = Atlas.of(chain, axis, joints, positions)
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
    """The lattice alone, with no kinematics. It answers in the pairs' frame and joint ranges."""
    joints, positions = numbers(joints, "joints"), numbers(positions, "positions")
    n = len(joint_names)
    if joints.shape != (len(joints), n) or positions.shape != (len(joints), 3):
        raise InputError(
            f"expected rows of {n} joints and as many of x, y, z, not {joints.shape} and {positions.shape}"
        )
    if len(joints) < neighbours_needed(n):
        raise InputError(
            f"{len(joints)} pairs are too few: a lattice for {n} joints needs at least {neighbours_needed(n)}"
        )
    if not (np.isfinite(joints).all() and np.isfinite(positions).all()):
        raise InputError("the pairs hold NaN or infinite values")
    lower, upper = joints.min(axis=0), joints.max(axis=0)
    check_limits(tuple(joint_names), lower, upper)
    _check_movement(positions)
    if (upper - lower).max() < 1e-4:
        raise InputError("no joint moves in these pairs, so there is nothing to learn")

    progress("regressing Jacobians")
    velocity, misfit = regress(joints, positions)
    believed = misfit <= WILD
    joints, positions, velocity = joints[believed], positions[believed], velocity[believed]
    _check_movement(positions)

    progress("learning the lattice")
    grid = Grid.around(positions, (settings or LatticeSettings()).cells)
    handicap = handicaps(joints, velocity, lower, upper, ONE_STEP_WEIGHTS) + (misfit[believed] / 4) ** 2
    filled, winners = compete(grid, positions, handicap)
    trust = _trust(grid, joints, positions, velocity)
    lattice = Lattice.of(grid, filled, positions[winners], joints[winners], velocity[winners], trust, 1.0)
    return Model(tuple(joint_names), lower, upper, frame, lattice.restrained(LONGEST_STEP))


def _trust(grid: Grid, joints: Array, positions: Array, velocity: Array) -> float:
    """As far as a step must go to cover the pairs' workspace, but no further than their Jacobians hold."""
    needed = max(OWN_CELL * grid.spacing, 2 * usual_gap(positions))
    held = USUAL_MISS * np.ptp(positions, axis=0).max() / step_error(joints, positions, velocity)
    return float(min(needed, held))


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
        raise InputError(f"the finger axis must be three finite numbers, not all zero; got {values.tolist()}")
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
