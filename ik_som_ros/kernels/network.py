"""The network's forward pass. ``models.network.Encoding`` says what its inputs and outputs mean."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy import float32

from ik_som_ros.kernels.jit import inlined, long_kernel, part, scratch
from ik_som_ros.kernels.records import AZIMUTH, LAYER, POINT_INPUTS, UNIT_GROUP, Array, Record
from ik_som_ros.kernels.vectors import Vector, clamp, dot, minus, store, vector


@inlined
def _encode(network: Record, point: Vector, code: int, inputs: Array) -> None:
    offset = minus(point, vector(network.origin))
    x, y = dot(offset, vector(network.axes[0])), dot(offset, vector(network.axes[1]))
    z = dot(offset, vector(network.axes[2]))
    radius = math.sqrt(x * x + y * y) + 1e-12
    store(inputs, 0, (2.0 * x, 2.0 * y, 2.0 * z))
    inputs[3], inputs[4] = 4.0 * radius - 2.0, 4.0 * math.sqrt(radius * radius + z * z) - 2.0
    inputs[5], inputs[6] = x / radius, y / radius
    inputs[7], inputs[AZIMUTH] = math.atan2(z, radius), math.atan2(y, x)
    for j in range(network.joints):
        inputs[POINT_INPUTS + j] = 1.0 if code & network.bit[j] else -1.0 if network.bit[j] else 0.0


@inlined
def _decode(network: Record, outputs: Array, azimuth: float, code: int, q: Array) -> None:
    """Held to the way of bending that the code asks for."""
    backwards = int(outputs[2 * network.joints] > 0.0)
    for j in range(network.joints):
        offset = float(outputs[backwards * network.joints + j])
        if j == 0 and network.swivels:
            offset += azimuth + math.pi * backwards
            offset -= math.tau * np.rint(offset * (1 / math.tau))
        bounds = network.range[int(code & network.bit[j] != 0)]
        q[j] = clamp(network.middle[j] + network.unit[j] * offset, bounds[0, j], bounds[1, j])


@inlined
def _tanh(value: Any) -> Any:
    """With no call, so that it vectorises: Padé's fraction for an eighth of the value, doubled thrice."""
    x = float32(0.125) * min(max(value, float32(-9.0)), float32(9.0))
    sinh = x * (float32(945.0) + x * x * (float32(105.0) + x * x)) * float32(1 / 945)
    cosh = float32(1.0) + x * x * (float32(420 / 945) + x * x * float32(15 / 945))
    for _ in range(3):
        sinh, cosh = float32(2.0) * sinh * cosh, sinh * sinh + cosh * cosh
    return sinh / cosh


@inlined
def _apply(weights: Array, values: Array, sums: Array) -> None:
    """Several inputs at a time, so that each sum is stored less often."""
    for unit in range(len(sums)):
        sums[unit] = weights[0, unit]
    for group in range(len(values) // UNIT_GROUP):
        inputs, rows = values[UNIT_GROUP * group :], weights[1 + UNIT_GROUP * group :]
        for unit in range(len(sums)):
            total = sums[unit]
            for k in range(UNIT_GROUP):
                total += inputs[k] * rows[k, unit]
            sums[unit] = total


@part
def predict(network: Record, weights: Array, point: Array, code: int, q: Array) -> None:
    """``weights[k]`` has layer k's biases, then a row for each of its inputs, padded with zeros."""
    values, sums = scratch(LAYER).units, scratch(LAYER).units
    for unit in range(network.width[0]):
        values[unit] = 0.0
    _encode(network, vector(point), code, values)
    azimuth = float(values[AZIMUTH])
    for k in range(len(weights)):
        _apply(weights[k], values[: network.width[k]], sums[: network.width[k + 1]])
        for unit in range(network.width[k + 1]):
            values[unit] = _tanh(sums[unit])
    _decode(network, sums, azimuth, code, q)


@long_kernel
def encode_rows(networks: Array, points: Array, codes: Array, inputs: Array) -> None:
    for i in range(len(points)):
        _encode(networks[0], vector(points[i]), codes[i], inputs[i])
