"""Where refinement starts: the lattice's linear step, the atlas's postures, and random ones."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy import float32

from ik_som_ros.kernels.branches import bit_middle, wrap_towards
from ik_som_ros.kernels.jit import inlined, part
from ik_som_ros.kernels.records import (
    AIM,
    ANY_CODE,
    PAGE_FINGER,
    PAGE_JOINTS,
    PAGE_QUATERNION,
    POSE,
    POSTURES,
    REACH,
    Array,
    Record,
    Tables,
)
from ik_som_ros.kernels.vectors import Vector, clamp, column, minus, moved, norm, scaled, vector

_TAKEN = 2**31 - 1


@inlined
def cell_of(grid: Record, point: Vector) -> int:
    """By arithmetic, not search. A point outside is first drawn towards the middle of the grid."""
    half = (0.5 * grid.cells[0], 0.5 * grid.cells[1], 0.5 * grid.cells[2])
    offset = minus(scaled(minus(point, vector(grid.corner)), 1.0 / grid.spacing), half)
    if abs(offset[0]) > half[0] or abs(offset[1]) > half[1] or abs(offset[2]) > half[2]:
        excess = max(abs(offset[0]) / half[0], abs(offset[1]) / half[1], abs(offset[2]) / half[2])
        offset = scaled(offset, 1.0 / excess)
    cell = 0
    for c in range(3):
        cell = cell * grid.cells[c] + int(clamp(offset[c] + half[c], 0.0, grid.cells[c] - 1.0))
    return cell


@inlined
def _node(tables: Tables, work: Record) -> int:
    return cell_of(tables.arm[0].lattice, vector(work.point))


@inlined
def node_posture(tables: Tables, work: Record, q: Array) -> None:
    """The posture of the goal's node, which is clear of obstacles."""
    arm, node = tables.arm[0], tables.nodes[_node(tables, work)]
    for j in range(arm.joints):
        q[j] = clamp(node[3 + 4 * j], arm.lower[j], arm.upper[j])


@inlined
def linear_step(tables: Tables, work: Record) -> float:
    """θ = θ_node + J_node (x − x_node), within limits. Returns the distance from the node's position.

    Past ``arm.trust`` a linear step means nothing, and the node's own posture is the answer.
    """
    arm = tables.arm[0]
    node = tables.nodes[_node(tables, work)]
    gap = (work.point[0] - node[0], work.point[1] - node[1], work.point[2] - node[2])
    distance = norm(gap)
    if distance > arm.trust:
        gap = (0.0, 0.0, 0.0)
    for j in range(arm.joints):
        row = 3 + 4 * j
        q = node[row] + node[row + 1] * gap[0] + node[row + 2] * gap[1] + node[row + 3] * gap[2]
        work.q[j] = clamp(q, arm.lower[j], arm.upper[j])
    return distance


@inlined
def _add_squares(arm: Record, score: Array, page: Array, row: int, wanted: Vector, weight: float) -> None:
    step = arm.page_step[row]
    centre = scaled(minus(wanted, vector(arm.page_zero[row:])), 1.0 / step)
    x, y, z, w = float32(centre[0]), float32(centre[1]), float32(centre[2]), float32(weight * step * step)
    for k in range(POSTURES):
        dx, dy, dz = float32(page[row, k]) - x, float32(page[row + 1, k]) - y, float32(page[row + 2, k]) - z
        score[k] += w * (dx * dx + dy * dy + dz * dz)


@inlined
def _add_rotations(arm: Record, score: Array, page: Array, wanted: Array) -> None:
    row, step = PAGE_QUATERNION, arm.page_step[PAGE_QUATERNION]
    x, y, z, w = (
        float32(wanted[0] / step),
        float32(wanted[1] / step),
        float32(wanted[2] / step),
        float32(wanted[3] / step),
    )
    for k in range(POSTURES):
        a, b, c, d = (
            float32(page[row, k]),
            float32(page[row + 1, k]),
            float32(page[row + 2, k]),
            float32(page[row + 3, k]),
        )
        squares = a * a + b * b + c * c + d * d + x * x + y * y + z * z + w * w
        score[k] += float32(4.0 * step * step) * abs(
            squares - float32(2.0) * abs(a * x + b * y + c * z + d * w)
        )


@inlined
def _add_travel(arm: Record, score: Array, page: Array, seed: Array, weight: float) -> None:
    for j in range(arm.joints):
        row, w = PAGE_JOINTS + j, float32(weight / arm.unit[j] ** 2)
        step, offset = float32(arm.page_step[row]), float32(arm.page_zero[row] - seed[j])
        turn, per_turn = float32(arm.turn[j]), float32(1 / math.tau)
        for k in range(POSTURES):
            gap = step * float32(page[row, k]) + offset
            gap -= turn * np.rint(gap * per_turn)
            score[k] += w * gap * gap


@inlined
def _add_wrong_bits(arm: Record, score: Array, page: Array, code: int) -> None:
    for j in range(arm.joints):
        if arm.bit[j]:
            row = PAGE_JOINTS + j
            step = float32(arm.page_step[row] / math.tau)
            offset = float32((arm.page_zero[row] - bit_middle(arm, j, code)) / math.tau)
            for k in range(POSTURES):
                turns = step * float32(page[row, k]) + offset
                score[k] += float32(20.0 if abs(turns - np.rint(turns)) > 0.25 else 0.0)


@part
def open_page(tables: Tables, work: Record, code: int) -> Any:
    """Find the atlas's page for the goal and rank its postures, by likeness to goal, seed and code."""
    arm = tables.arm[0]
    point, direction = vector(work.point), vector(work.orientation)
    if work.kind == AIM:  # look among outstretched postures on the line from the shoulder to the target
        shoulder = column(arm.origin, 0, 3)
        distance = norm(minus(point, shoulder)) + 1e-12
        direction = scaled(minus(point, shoulder), 1.0 / distance)
        point = moved(shoulder, direction, min(distance - 0.2 * arm.length, 0.85 * arm.length))
    index = tables.page_of_cell[cell_of(arm.atlas, point)]
    page = tables.pages[index]
    for k in range(POSTURES):
        work.score[k] = 0.0
    _add_squares(arm, work.score, page, 0, point, 8.0 / arm.length**2)
    if work.kind == POSE:
        _add_rotations(arm, work.score, page, work.orientation)
    elif work.kind != REACH:
        _add_squares(arm, work.score, page, PAGE_FINGER, direction, 1.0)
    if work.seeded:
        _add_travel(arm, work.score, page, work.seed, 0.1 if work.kind == AIM else 1.0)
    if code != ANY_CODE:
        _add_wrong_bits(arm, work.score, page, code)
    for k in range(POSTURES):  # score and index in one integer, whose minimum vectorises
        work.rank[k] = np.int32(min(work.score[k], float32(1e3)) * float32(8192.0)) * POSTURES + k
    return index


@part
def next_posture(tables: Tables, work: Record, page: int) -> None:
    """Put the best posture not yet taken from the opened page into ``work.q``."""
    arm = tables.arm[0]
    best = np.int32(_TAKEN)
    for k in range(POSTURES):
        best = min(best, work.rank[k])
    chosen = best % POSTURES
    work.rank[chosen] = _TAKEN
    for j in range(arm.joints):
        row = PAGE_JOINTS + j
        work.q[j] = arm.page_zero[row] + arm.page_step[row] * tables.pages[page, row, chosen]
    if work.seeded:
        wrap_towards(arm, work.q, work.seed)


@inlined
def draw(work: Record) -> float:
    """Uniform on (0, 1), by Park and Miller's generator. Every search restarts it, so answers repeat."""
    work.random = work.random * 48271 % 2147483647
    return work.random / 2147483647


@part
def random_posture(arm: Record, work: Record) -> None:
    for j in range(arm.joints):
        lower, upper = arm.lower[j], arm.upper[j]
        if math.isinf(lower):
            lower, upper = -math.pi, math.pi
        work.q[j] = lower + draw(work) * (upper - lower)
    if work.seeded:
        wrap_towards(arm, work.q, work.seed)
