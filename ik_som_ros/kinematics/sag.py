"""How far a chain's joints give way under its weight."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ik_som_ros.kernels.records import Array
from ik_som_ros.kinematics.chain import Chain


def sag_angles(chain: Chain, postures: Array) -> Array:
    """(N, m) radians: each axis's turn in the sagging chain less its turn in a stiff one."""

    def turns(variant: Chain) -> Array:
        own = variant.frames(postures)[:, :-1, :3, :3]
        return np.concatenate([own[:, :1], own[:, :-1].swapaxes(-1, -2) @ own[:, 1:]], axis=1)

    gaps = turns(replace(chain, compliance=np.zeros_like(chain.compliance))).swapaxes(-1, -2) @ turns(chain)
    return np.arctan2(gaps[..., 1, 0], gaps[..., 0, 0])
