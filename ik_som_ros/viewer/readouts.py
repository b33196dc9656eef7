"""The panel's HTML. Everything that comes from a model is escaped."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm, to_hex

from ik_som_ros.kernels.records import Array
from ik_som_ros.models.model import Model
from ik_som_ros.solver import Result

COLOURS = colormaps["viridis"]
_GREEN, _AMBER, _RED = "#2b8a3e", "#b35c00", "#c92a2a"
_BLOCK = (
    '<div id="{}" style="padding:0 .75em .6em;font-size:.8em;line-height:1.5;overflow-wrap:anywhere">{}</div>'
)


@dataclass(frozen=True)
class Scale:
    """Errors in metres to colours, logarithmically."""

    least: float
    most: float

    @classmethod
    def of(cls, errors: Array) -> Scale:
        """The extreme 2% at each end share that end's colour."""
        least, most = np.percentile(errors, [2, 98]) if len(errors) else (0.0, 0.0)
        least = max(least, 1e-3 * most, 1e-6)
        return cls(least, max(most, 2 * least))

    def colours(self, errors: Array) -> Array:
        shares = LogNorm(self.least, self.most)(np.clip(errors, self.least, self.most))
        return COLOURS(shares, bytes=True)[:, :3]


def legend(caption: str, scale: Scale, errors: Array) -> str:
    if not len(errors):
        return _BLOCK.format("legend", "No point here has this code")
    stops = ",".join(to_hex(colour) for colour in COLOURS(np.linspace(0, 1, 9)))
    ticks = "".join(f"<span>{_mm(tick)}</span>" for tick in np.geomspace(scale.least, scale.most, 3))
    return _BLOCK.format(
        "legend",
        f"{caption}.<br>Median: {_mm(float(np.median(errors)))}"
        f'<div style="height:.7em;border-radius:2px;background:linear-gradient(90deg,{stops})"></div>'
        f'<div style="display:flex;justify-content:space-between">{ticks}</div>',
    )


def answer(model: Model, result: Result) -> str:
    """The outcome in words, then each joint's value and its place between its limits."""
    colour = _GREEN if result.ok else _AMBER if result.usable else _RED
    words = f"solved to {_mm(result.error)} by the model" if result.ok else result.message
    words += f", code {result.code}" if model.chain and result.usable else ""
    lines = [f'<b id="outcome" style="display:block;min-height:3em;color:{colour}">{escape(words)}</b>']
    lines.append(f'<table style="width:100%">{"".join(_joint_rows(model, result.joints))}</table>')
    lines.append(f"Frame: {escape(model.frame or 'that of the pairs')}")
    if model.learned:
        lines.append(f"<br>The real arm's held-out error: {_mm(model.learned.held_out_error)}")
    return _BLOCK.format("answer", "".join(lines))


def refusal(cause: str) -> str:
    return _BLOCK.format("answer", f'<b id="outcome" style="color:{_RED}">{escape(cause)}</b>')


def _joint_rows(model: Model, joints: Array) -> list[str]:
    lower, upper = model.chain.span if model.chain else (model.lower, model.upper)
    shares = np.clip((joints - lower) / np.maximum(upper - lower, 1e-9), 0, 1)
    sliding = model.chain.sliding if model.chain else np.zeros(len(joints), bool)
    return [
        f'<tr><td>{escape(name)}</td><td style="width:30%"><div style="height:.5em;border-radius:2px;'
        f'background:linear-gradient(90deg,#f28c26 {share:.0%},#e9ecef 0)"></div></td>'
        f'<td class="joint" style="width:6em;text-align:right;font-variant-numeric:tabular-nums">'
        f"{value:.3f} {'m' if slides else 'rad'}</td></tr>"
        for name, value, share, slides in zip(model.joint_names, joints, shares, sliding, strict=True)
    ]


def _mm(metres: float) -> str:
    millimetres = metres * 1e3
    return f"{millimetres:.0f} mm" if millimetres >= 10 else f"{round(millimetres, 4):.2g} mm"
