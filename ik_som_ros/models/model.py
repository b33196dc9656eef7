"""A trained model: everything needed to solve, in one file."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ik_som_ros.errors import ModelError
from ik_som_ros.files import PathLike
from ik_som_ros.kernels.records import Array
from ik_som_ros.kinematics.chain import Chain, check_limits
from ik_som_ros.kinematics.obstacles import Clearance, Obstacles
from ik_som_ros.models.archive import read_archive, write_archive
from ik_som_ros.models.atlas import Atlas
from ik_som_ros.models.lattice import Lattice
from ik_som_ros.models.learned import Learned
from ik_som_ros.models.network import Network


@dataclass(frozen=True, eq=False)
class Model:
    """Making one checks that its parts agree, so that no kernel ever sees a damaged model."""

    joint_names: tuple[str, ...]
    lower: Array
    upper: Array
    frame: str  # of targets and fingertips; "" if the pairs named none
    lattice: Lattice
    chain: Chain | None = None  # None for a lattice from pairs alone
    atlas: Atlas | None = None
    finger_axis: Array | None = None  # a unit vector in the tip frame; None if unknown
    obstacles: Obstacles | None = None
    learned: Learned | None = None
    drawing: Chain | None = None  # the nominal chain that a learned one was fitted from
    network: Network | None = None

    def __post_init__(self) -> None:
        n = len(self.joint_names)
        check_limits(self.joint_names, self.lower, self.upper)
        widths = [self.lattice.joints.shape[1]]
        widths += [self.atlas.joint_count] if self.atlas else []
        widths += [len(self.learned.backlash)] if self.learned else []
        widths += [self.network.joint_count] if self.network else []
        chains = [chain for chain in (self.chain, self.drawing) if chain]
        if set(widths) != {n} or any(chain.joint_names != self.joint_names for chain in chains):
            raise ModelError("its parts are for different joints")
        if self.chain is None:
            if any(part is not None for part in (self.atlas, self.finger_axis, self.obstacles, self.network)):
                raise ModelError("it has parts that need a chain, and no chain")
        elif self.atlas is None or not np.array_equal(
            [self.lower, self.upper], [self.chain.lower, self.chain.upper]
        ):
            raise ModelError("its chain lacks an atlas, or has other limits")
        elif self.obstacles is not None:
            Obstacles.from_mapping(self.obstacles.as_mapping())
            Clearance(self.chain, self.obstacles)
        axis = self.finger_axis
        if axis is not None and not (axis.shape == (3,) and abs(np.linalg.norm(axis) - 1) < 1e-9):
            raise ModelError("its finger axis is not a unit vector")

    @classmethod
    def load(cls, path: PathLike) -> Model:
        """Raises ``ModelError`` for a file that is damaged, too new or no model."""
        return read_archive(path, cls)

    def save(self, path: PathLike) -> None:
        write_archive(path, self)
