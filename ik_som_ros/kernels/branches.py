"""Telling postures apart: configuration codes, equivalent angles and travel."""

from __future__ import annotations

import math

import numpy as np

from ik_som_ros.kernels.jit import inlined, kernel, part
from ik_som_ros.kernels.records import ANY_CODE, Array, Record
from ik_som_ros.kernels.vectors import clamp

_INSIDE = 1e-7  # keeps a confined joint off the angle where its bit changes


@inlined
def _code(bits: Array, straight: Array, q: Array) -> int:
    """A joint's bit is set over the half turn that starts at its straight angle."""
    code = 0
    for j in range(len(bits)):
        if bits[j] and math.floor((q[j] - straight[j]) * (1 / math.pi)) % 2 == 0:
            code += bits[j]
    return code


@inlined
def code_of(arm: Record, q: Array) -> int:
    return _code(arm.bit[: arm.joints], arm.straight, q)


@kernel
def codes_of(bits: Array, straight: Array, postures: Array, codes: Array) -> None:
    for i in range(len(postures)):
        codes[i] = _code(bits, straight, postures[i])


@inlined
def bit_middle(arm: Record, j: int, code: int) -> float:
    """The middle of a half turn over which joint j has its bit of ``code``."""
    return arm.straight[j] + (0.5 * math.pi if code & arm.bit[j] else -0.5 * math.pi)


@inlined
def release(arm: Record, work: Record) -> None:
    """Give the refiner the arm's whole limits, and bring ``work.q`` inside them."""
    for j in range(arm.joints):
        work.lower[j], work.upper[j] = arm.lower[j], arm.upper[j]
        work.q[j] = clamp(work.q[j], arm.lower[j], arm.upper[j])


@inlined
def confine(arm: Record, work: Record, code: int) -> None:
    """Like ``release``, but hold each bending joint to the nearest half turn that has its bit of ``code``.

    A joint on the wrong side is mirrored. One whose limits have no such half turn stays as it is.
    """
    release(arm, work)
    if code != ANY_CODE:
        _hold_bits(arm, work, code)


@part
def _hold_bits(arm: Record, work: Record, code: int) -> None:
    for j in range(arm.joints):
        if not arm.bit[j]:
            continue
        middle = bit_middle(arm, j, code)
        middle += math.tau * np.rint((work.q[j] - middle) / math.tau)
        if middle - 0.5 * math.pi >= arm.upper[j]:
            middle -= math.tau
        elif middle + 0.5 * math.pi <= arm.lower[j]:
            middle += math.tau
        lower = max(arm.lower[j], middle - 0.5 * math.pi + _INSIDE)
        upper = min(arm.upper[j], middle + 0.5 * math.pi - _INSIDE)
        if lower <= upper:
            work.lower[j], work.upper[j] = lower, upper
            work.q[j] = clamp(2.0 * clamp(work.q[j], lower, upper) - work.q[j], lower, upper)


@part
def wrap_towards(arm: Record, q: Array, near: Array) -> bool:
    """Give each joint its equivalent angle, within limits, nearest to ``near``. Say whether any changed."""
    changed = False
    for j in range(arm.joints):
        if arm.turn[j] > 0.0 and abs(q[j] - near[j]) > math.pi:
            turns = np.rint((near[j] - q[j]) / math.tau)
            fewest, most = (
                np.ceil((arm.lower[j] - q[j]) / math.tau),
                np.floor((arm.upper[j] - q[j]) / math.tau),
            )
            q[j] = clamp(q[j] + math.tau * clamp(turns, fewest, most), arm.lower[j], arm.upper[j])
            changed = True
    return changed


@inlined
def travel(arm: Record, first: Array, second: Array) -> float:
    """The largest move of any joint between two postures."""
    largest = 0.0
    for j in range(arm.joints):
        largest = max(largest, abs(first[j] - second[j]) / arm.unit[j])
    return largest


@inlined
def spread(arm: Record, first: Array, second: Array) -> float:
    """The sum of the joints' squared moves between two postures."""
    total = 0.0
    for j in range(arm.joints):
        total += ((first[j] - second[j]) / arm.unit[j]) ** 2
    return total
