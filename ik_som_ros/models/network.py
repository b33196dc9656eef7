"""The four-layer network from (x, y, z, λ) to joint angles. Using it needs NumPy alone."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ik_som_ros.errors import ModelError
from ik_som_ros.kernels.records import MAX_COORDINATE, Array

POINT_INPUTS = 9
_AZIMUTH = 8
MAX_UNITS = 1024
ROWS_A_PASS = 4096  # bounds the memory that a large batch takes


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

    def inputs(self, points: Array, codes: Array) -> Array:
        local = (points - self.origin) @ self.axes
        x, y, z = local.T
        radius = np.hypot(x, y) + 1e-12
        inputs = np.empty((len(points), POINT_INPUTS + len(self.bits)), np.float32)
        inputs[:, :3] = 2 * local
        inputs[:, 3], inputs[:, 4] = 4 * radius - 2, 4 * np.hypot(radius, z) - 2
        inputs[:, 5], inputs[:, 6] = x / radius, y / radius
        inputs[:, 7], inputs[:, _AZIMUTH] = np.arctan2(z, radius), np.arctan2(y, x)
        inputs[:, POINT_INPUTS:] = np.where(codes[:, None] & self.bits, 1, -np.sign(self.bits))
        return inputs

    def joints(self, inputs: Array, outputs: Array) -> Array:
        """Held to the limits, and to the way of bending that the code asks for."""
        n, backwards = len(self.middle), outputs[:, -1] > 0
        offsets = np.where(backwards[:, None], outputs[:, n:-1], outputs[:, :n])
        if self.swivels:
            offsets[:, 0] = _wrapped(offsets[:, 0] + inputs[:, _AZIMUTH] + np.pi * backwards)
        lower, upper = np.where(
            inputs[:, POINT_INPUTS:] > 0, self.ranges[1, :, None], self.ranges[0, :, None]
        )
        return np.minimum(np.maximum(self.middle + self.units * offsets, lower), upper)

    def answers(self, inputs: Array, joints: Array) -> tuple[Array, Array]:
        """The inverse of ``joints``: whether each posture is backwards, and the outputs for that side."""
        offsets, backwards = (joints - self.middle) / self.units, np.zeros(len(joints), bool)
        if self.swivels:
            turn = offsets[:, 0] - inputs[:, _AZIMUTH]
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
        if not (self.weights and fits and max(sizes) <= MAX_UNITS):
            raise ModelError("the network's layers do not fit together")
        _check_numbers(*tables)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of inputs, then of units in each layer."""
        return POINT_INPUTS + len(self.encoding.bits), *(biases.size for biases in self.biases)

    @property
    def joint_count(self) -> int:
        return len(self.encoding.middle)

    def predict(self, points: Array, codes: Array) -> Array:
        """Joints (N, n) for points (N, 3) and codes (N,)."""
        joints = np.empty((len(points), self.joint_count))
        for start in range(0, len(points), ROWS_A_PASS):
            rows = slice(start, start + ROWS_A_PASS)
            inputs = self.encoding.inputs(points[rows], codes[rows])
            joints[rows] = self.encoding.joints(inputs, feed_forward(inputs, self.weights, self.biases))
        return joints


def feed_forward(values: Array, weights: tuple[Array, ...], biases: tuple[Array, ...]) -> Array:
    for layer, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
        values = (np.tanh(values, out=values) if layer else values) @ weight
        values += bias
    return values


def _wrapped(angles: Array) -> Array:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def _check_numbers(*tables: Array) -> None:
    if not all(t.dtype.kind == "f" and t.size and np.abs(t).max() < MAX_COORDINATE for t in tables):
        raise ModelError("the network holds impossible numbers")
