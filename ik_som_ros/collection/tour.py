"""Choosing well-spread poses, and a short way round them."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

MAX_PASSES = 20


def spread(candidates: np.ndarray, taken: np.ndarray, count: int) -> np.ndarray:
    """Indices of up to ``count`` candidates, each the farthest from ``taken`` and from those before it."""
    gaps = cKDTree(taken).query(candidates)[0] if len(taken) else np.full(len(candidates), np.inf)
    chosen = []
    for _ in range(min(count, len(candidates))):
        chosen.append(best := int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(candidates - candidates[best], axis=1))
        gaps[best] = -1.0
    return np.array(chosen, int)


def short_tour(start: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """An order for the poses: nearest neighbour, then 2-opt. A move takes as long as its farthest joint."""
    stops = np.vstack([start, poses])
    # A last stop at no distance from any other leaves the end of the tour free.
    costs = np.pad(cdist(stops, stops, "chebyshev"), (0, 1))
    order, open_costs = [0], costs[:-1, :-1].copy()
    for _ in poses:
        open_costs[:, order[-1]] = np.inf
        order.append(int(open_costs[order[-1]].argmin()))
    tour = np.array([*order, len(stops)])
    for _ in range(MAX_PASSES):
        if not sum(_untangle(tour, costs, first) for first in range(1, len(poses))):
            break
    return tour[1:-1] - 1


def _untangle(tour: np.ndarray, costs: np.ndarray, first: int) -> bool:
    """Reverse the stretch from ``first`` whose reversal saves most, if any does."""
    before, head, tails, afters = tour[first - 1], tour[first], tour[first:-1], tour[first + 1 :]
    savings = costs[before, head] + costs[tails, afters] - costs[before, tails] - costs[head, afters]
    best = int(savings.argmax())
    if savings[best] < 1e-9:
        return False
    tour[first : first + best + 1] = tour[first : first + best + 1][::-1]
    return True
