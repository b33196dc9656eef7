"""The four-layer network from (x, y, z, λ) to joint angles. Using it needs NumPy alone."""

from __future__ import annotations

from dataclasses import dataclass

from ik_som_ros.kernels.records import Array


@dataclass(frozen=True, eq=False)
class Network:
    weights: tuple[Array, ...]
    biases: tuple[Array, ...]
