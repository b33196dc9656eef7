"""Three-vectors as tuples, which the compiler keeps in registers."""

from __future__ import annotations

import math

import numpy as np

from ik_som_ros.kernels.jit import Function, inlined
from ik_som_ros.kernels.records import Array

Vector = tuple[float, float, float]


def _fit(function: Function) -> tuple[float, ...]:
    """Eight coefficients in x², highest first, that follow ``function`` on ±π to 1e-14."""
    series = np.polynomial.Chebyshev.interpolate(function, 7, domain=(0, math.pi**2))
    return tuple(series.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist())


_SINE = _fit(lambda squared: np.sinc(np.sqrt(squared) / math.tau))
_COSINE = _fit(lambda squared: np.cos(np.sqrt(squared) / 2))


@inlined
def sincos(angle: float) -> tuple[float, float]:
    """From the half angle, with no branch and no call, so that the joints' work overlaps in the pipeline."""
    x = angle - math.tau * np.rint(angle * (1 / math.tau))
    chord, cosine = _SINE[0], _COSINE[0]
    for k in range(1, 8):
        chord = chord * (x * x) + _SINE[k]
        cosine = cosine * (x * x) + _COSINE[k]
    chord *= x
    return chord * cosine, 1.0 - 0.5 * chord * chord


@inlined
def clamp(value: float, lower: float, upper: float) -> float:
    return lower if value < lower else upper if value > upper else value


@inlined
def vector(values: Array) -> Vector:
    return values[0], values[1], values[2]


@inlined
def store(values: Array, start: int, v: Vector) -> None:
    values[start] = v[0]
    values[start + 1] = v[1]
    values[start + 2] = v[2]


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def moved(a: Vector, b: Vector, factor: float) -> Vector:
    """a + factor × b."""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@inlined
def mix(x: Vector, y: Vector, z: Vector, weights: Vector) -> Vector:
    """The matrix with columns x, y and z, times ``weights``."""
    return moved(moved(scaled(x, weights[0]), y, weights[1]), z, weights[2])


@inlined
def column(frames: Array, index: int, c: int) -> Vector:
    return frames[index, 0, c], frames[index, 1, c], frames[index, 2, c]


@inlined
def rotated(frames: Array, index: int, v: Vector) -> Vector:
    return mix(column(frames, index, 0), column(frames, index, 1), column(frames, index, 2), v)


@inlined
def quaternion(frames: Array, index: int) -> tuple[Vector, float]:
    """A frame's rotation as (xyz, w), by Shepperd's method: built around its largest component."""
    x, y, z = column(frames, index, 0), column(frames, index, 1), column(frames, index, 2)
    if x[0] + y[1] + z[2] > 0.0:
        v, w = (y[2] - z[1], z[0] - x[2], x[1] - y[0]), 1.0 + x[0] + y[1] + z[2]
    elif x[0] >= y[1] and x[0] >= z[2]:
        v, w = (1.0 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2]), y[2] - z[1]
    elif y[1] >= z[2]:
        v, w = (x[1] + y[0], 1.0 - x[0] + y[1] - z[2], y[2] + z[1]), z[0] - x[2]
    else:
        v, w = (z[0] + x[2], y[2] + z[1], 1.0 - x[0] - y[1] + z[2]), x[1] - y[0]
    factor = 1.0 / math.sqrt(dot(v, v) + w * w)
    return scaled(v, factor), w * factor
