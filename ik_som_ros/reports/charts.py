"""The report's picture."""

from __future__ import annotations

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from ik_som_ros.calibration.regression import MEDIAN_DISTANCE
from ik_som_ros.models.learned import Study, wild
from ik_som_ros.models.model import Model
from ik_som_ros.reports.findings import learned_parts

BEFORE, AFTER, DROPPED = "#d9731a", "#1f6fb2", "#c4c8cc"
LEAST_MM = 1e-3  # where a logarithmic axis ends
VIEWS = (((0, 1), "along z"), ((0, 2), "along y"), ((1, 2), "along x"))


def picture(model: Model) -> bytes:
    """A PNG: errors before and after, by stage and by number of pairs, and three views of the workspace."""
    chain, _, study = learned_parts(model)
    figure = Figure(figsize=(12, 7.6), dpi=110, layout="constrained")
    rows = figure.add_gridspec(2, 1)
    top, bottom = (figure.add_subfigure(row).subplots(1, 3) for row in (rows[0], rows[1]))
    for draw, axes in zip((_before_and_after, _stages, _learning_curve), top, strict=True):
        draw(axes, study)
        axes.spines[["top", "right"]].set_visible(False)
    _maps(bottom, chain.fingertips(study.pairs.joints), study.errors)
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()


def _mm(metres: np.ndarray | float) -> np.ndarray:
    return np.maximum(np.multiply(metres, 1e3), LEAST_MM)


def _logarithmic(axes: Axes, which: str, steps: tuple[int, ...] = (1, 2, 5)) -> None:
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def _before_and_after(axes: Axes, study: Study) -> None:
    for name, errors, colour in (("drawing", study.drawing_errors, BEFORE), ("learned", study.errors, AFTER)):
        if errors is not None:
            shares = 100 * np.arange(1, len(errors) + 1) / len(errors)
            label = f"{name}: median {np.median(errors) * 1e3:.2f} mm"
            axes.step(np.sort(_mm(errors)), shares, where="post", color=colour, linewidth=2, label=label)
    _logarithmic(axes, "x", (1,))
    axes.set(title="Held-out error", xlabel="error (mm)", ylabel="pairs within it (%)", ylim=(0, 125))
    axes.set_yticks(range(0, 101, 25))
    axes.legend(loc="upper left", frameon=False)


def _stages(axes: Axes, study: Study) -> None:
    names = [stage.name if stage.kept else f"({stage.name})" for stage in study.stages]
    colours = [AFTER if stage.kept else DROPPED for stage in study.stages]
    bars = axes.barh(names, [stage.error * 1e3 for stage in study.stages], color=colours)
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.margins(x=0.2)
    axes.invert_yaxis()
    axes.set(title="As each stage is added (grey: left out)", xlabel="median error (mm)")


def _learning_curve(axes: Axes, study: Study) -> None:
    axes.plot(study.curve[:, 0], _mm(study.curve[:, 1]), "o-", color=AFTER, linewidth=2)
    axes.axhline(float(_mm(MEDIAN_DISTANCE * study.noise)), color="grey", linestyle="--", label="noise floor")
    _logarithmic(axes, "x")
    axes.set(
        title="Learning curve", xlabel="pairs used", ylabel="median error on the others (mm)", ylim=(0, None)
    )
    axes.legend(frameon=False)


def _maps(views: np.ndarray, points: np.ndarray, errors: np.ndarray) -> None:
    odd = wild(errors)
    size = float(np.clip(6000 / len(points), 6, 45))
    for axes, ((across, up), name) in zip(views, VIEWS, strict=True):
        dots = axes.scatter(
            points[~odd, across], points[~odd, up], size, errors[~odd] * 1e3, cmap="viridis", vmin=0
        )
        axes.scatter(points[odd, across], points[odd, up], size, "crimson", marker="x", label="wild")
        axes.set(title=f"Workspace, seen {name}", xlabel=f"{'xyz'[across]} (m)", ylabel=f"{'xyz'[up]} (m)")
        axes.set_aspect("equal", "datalim")
    if odd.any():
        views[-1].legend(loc="best")
    views[-1].figure.colorbar(dots, ax=views, label="held-out error (mm)")
