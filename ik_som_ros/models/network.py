"""The four-layer network from (x, y, z, λ) to joint angles."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ik_som_ros.errors import ModelError
from ik_som_ros.kernels.network import encode_rows
from ik_som_ros.kernels.records import (
    AZIMUTH,
    MAX_COORDINATE,
    MAX_LAYERS,
    MAX_UNITS,
    NETWORK,
    POINT_INPUTS,
    UNIT_GROUP,
    Array,
)


@dataclass(frozen=True, eq=False)
class Encoding:
    """What the first layer is given, and what the last one means.

    A point goes in as Cartesian, cylindrical and spherical coordinates about the first joint's axis, and
    each joint's bit as ±1, or 0 if it has none. The code does not say whether the arm faces the point or
    reaches over backwards, and no smooth function can jump between the two. So the last layer gives a
    posture for each side, then a score that is positive for backwards. The first joint is counted from the
    point's azimuth.
    """

    origin: Array  # (3,): the shoulder
    axes: Array  # (3, 3): columns for ahead, aside and along the axis, divided by the arm's length
    bits: Array  # (n,): each joint's value in the code, or 0 if the network is not told of it
    ranges: Array  # (2, 2, n): each joint's lower and upper bound when its bit is 0, then when it is 1
    middle: Array  # (n,): the joints for outputs of 0
    units: Array  # (n,): what an output of 1 adds to them
    swivels: bool  # the first joint turns; if it slides, there is no azimuth to count from

    def __post_init__(self) -> None:
        n, tables = self.bits.size, (self.origin, self.axes, self.ranges, self.middle, self.units)
        shapes = [(n,), (3,), (3, 3), (2, 2, n), (n,), (n,)]
        if [table.shape for table in (self.bits, *tables)] != shapes or self.bits.dtype.kind != "i":
            raise ModelError("the network's encoding has the wrong shape")
        _check_numbers(*tables)

    def packed(self) -> Array:
        """A new ``NETWORK`` record with no layers, for the kernels."""
        networks, n = np.zeros(1, NETWORK), len(self.bits)
        network = networks[0]
        network["joints"], network["swivels"] = n, self.swivels
        network["origin"], network["axes"], network["range"][..., :n] = self.origin, self.axes.T, self.ranges
        network["bit"][:n], network["middle"][:n], network["unit"][:n] = self.bits, self.middle, self.units
        return networks

    def inputs(self, points: Array, codes: Array) -> Array:
        """For points (N, 3) and codes (N,)."""
        inputs = np.empty((len(points), POINT_INPUTS + len(self.bits)), np.float32)
        encode_rows(self.packed(), points, codes, inputs)
        return inputs

    def answers(self, inputs: Array, joints: Array) -> tuple[Array, Array]:
        """Whether each posture is backwards, and the outputs for that side that would give it."""
        offsets, backwards = (joints - self.middle) / self.units, np.zeros(len(joints), bool)
        if self.swivels:
            turn = offsets[:, 0] - inputs[:, AZIMUTH]
            backwards = np.cos(turn) < 0
            offsets[:, 0] = _wrapped(turn - np.pi * backwards)
        return backwards, offsets.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Network:
    """Each layer is ``values @ weights + biases``, followed in all but the last by tanh."""

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]
    encoding: Encoding

    def __post_init__(self) -> None:
        sizes, tables = self.sizes, (*self.weights, *self.biases)
        shapes = [*pairwise(sizes), *((size,) for size in sizes[1:])]
        fits = sizes[-1] == 2 * self.joint_count + 1 and [table.shape for table in tables] == shapes
        if not (0 < len(self.weights) <= MAX_LAYERS and fits and max(sizes) <= MAX_UNITS):
            raise ModelError("the network's layers do not fit together")
        _check_numbers(*tables)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of inputs, then of units in each layer."""
        return POINT_INPUTS + len(self.encoding.bits), *(biases.size for biases in self.biases)

    @property
    def joint_count(self) -> int:
        return len(self.encoding.middle)

    def packed(self) -> tuple[Array, Array]:
        """The ``NETWORK`` record and the weights that ``kernels.network.predict`` takes."""
        networks, sizes = self.encoding.packed(), [-(-size // UNIT_GROUP) * UNIT_GROUP for size in self.sizes]
        networks[0]["width"][: len(sizes)] = sizes
        layers = np.zeros((len(self.weights), 1 + max(sizes), max(sizes)), np.float32)
        for layer, weights, biases in zip(layers, self.weights, self.biases, strict=True):
            layer[: 1 + len(weights), : len(biases)] = np.vstack([biases, weights])
        return networks, layers


def _wrapped(angles: Array) -> Array:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def _check_numbers(*tables: Array) -> None:
    if not all(t.dtype.kind == "f" and t.size and np.abs(t).max() < MAX_COORDINATE for t in tables):
        raise ModelError("the network holds impossible numbers")
