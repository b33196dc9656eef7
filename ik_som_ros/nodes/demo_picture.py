"""The demo's picture: the arm among its targets, and each target's miss before and after learning."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ik_som_ros.files import atomic_write
from ik_som_ros.models.model import Model

BEFORE, AFTER, ARM, INK = "#d1495b", "#00798c", "#edae49", "#30343f"


def draw(
    path: Path,
    model: Model,
    posture: np.ndarray,
    targets: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    repeatability: float,
) -> None:
    """``before`` and ``after`` are the vectors from each target to where the fingertip landed, in metres."""
    figure = Figure(figsize=(11, 4.2), dpi=110, layout="constrained")
    grid = figure.add_gridspec(1, 2, width_ratios=(2, 3))
    _arm(figure.add_subplot(grid[0], projection="3d"), model, posture, targets)
    _misses(figure.add_subplot(grid[1]), before, after, repeatability)
    with atomic_write(path) as file:
        figure.savefig(file, format="png")


def _arm(axes: Any, model: Model, posture: np.ndarray, targets: np.ndarray) -> None:
    assert model.chain is not None
    joints = model.chain.frames(posture)[:, :3, 3]
    stand = np.array([(0, 0, 0), (0, 0, joints[0, 2]), joints[0]])
    axes.plot(*stand.T, color="0.6", linewidth=8, solid_capstyle="round")
    axes.plot(*joints.T, color=ARM, linewidth=6, solid_capstyle="round")
    axes.plot(*joints[:-1].T, "o", color=INK, markersize=6)
    axes.plot(*targets.T, "o", color=AFTER, markersize=5)
    for number, (x, y, z) in enumerate(targets, 1):
        axes.text(x, y, z + 0.03, str(number), fontsize=9, ha="center")
    axes.set(
        xlim=(-0.1, 0.6), ylim=(-0.7, 0.1), zlim=(0, 1.15), xlabel="x (m)", ylabel="y (m)", zlabel="z (m)"
    )
    axes.set_title("A simulated printed arm, and its targets")
    axes.set_box_aspect((0.7, 0.8, 1.15))
    axes.set(xticks=(0, 0.5), yticks=(-0.5, 0), zticks=(0, 0.5, 1))
    axes.view_init(14, -60)


def _misses(axes: Any, before: np.ndarray, after: np.ndarray, repeatability: float) -> None:
    numbers = np.arange(1, len(before) + 1)
    series = ((before, -0.2, BEFORE, "By its drawing"), (after, 0.2, AFTER, "After learning itself"))
    for vectors, offset, colour, name in series:
        mm = np.linalg.norm(vectors, axis=1) * 1e3
        bars = axes.bar(
            numbers + offset, mm, 0.4, color=colour, label=f"{name}: {mm.mean():.1f} mm on average"
        )
        axes.bar_label(bars, fmt="%.1f", fontsize=8, padding=2)
    label = f"Its servos' own repeatability: {repeatability * 1e3:.1f} mm"
    axes.axhline(repeatability * 1e3, color=INK, linestyle="--", linewidth=1, label=label, zorder=0)
    axes.set(xticks=numbers, xlabel="target", ylabel="mm", title="Measured miss")
    axes.margins(y=0.35)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
