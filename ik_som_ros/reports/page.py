"""The report: one HTML page that needs no other file, or its picture alone."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

import numpy as np

from ik_som_ros.files import PathLike, atomic_write
from ik_som_ros.models.learned import Learned, Study, wild
from ik_som_ros.models.model import Model
from ik_som_ros.reports.charts import picture
from ik_som_ros.reports.findings import arm_findings, joint_findings, learned_parts, outlook

LISTED = 25
HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>What the arm learned</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1d2329; background: #fff }
body { max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
img { width: 100%; margin-top: 1.5rem } table { border-collapse: collapse; display: block; overflow-x: auto }
th, td { text-align: left; vertical-align: top; padding: .3rem 1.5rem .3rem 0 }
th, td { border-bottom: 1px solid #dde1e5 }
.notes { background: #fff4e0; border-left: 4px solid #d9731a; padding: .6rem 1rem .6rem 2rem }
</style>
<h1>What the arm learned</h1>"""
HELD_OUT = (
    "Each pair is scored by a model that was fitted without it. The errors include the sensor's own noise, "
    "so the arm can land closer than they say."
)
TRADED = (
    "Different faults can move the fingertip alike, so each figure is the smallest that explains the pairs. "
    "The first joint's place and zero are hard to tell from the sensor's pose."
)


def write_report(path: PathLike, model: Model) -> None:
    """Write the page or, to a name that ends in .png, the picture."""
    content = picture(model) if Path(path).suffix.lower() == ".png" else page(model).encode()
    with atomic_write(path) as file:
        file.write(content)


def page(model: Model) -> str:
    _, learned, study = learned_parts(model)
    image = base64.b64encode(picture(model)).decode()
    parts = [
        HEAD,
        _scores(learned),
        _paragraph(f"{HELD_OUT} {_sentence(outlook(study))}"),
        f'<ul class="notes">{_items(learned.notes)}</ul>' if learned.notes else "",
        f'<img alt="Charts of the held-out error" src="data:image/png;base64,{image}">',
        "<h2>The arm</h2>",
        f"<ul>{_items(arm_findings(model))}</ul>",
        _table(
            ("Joint", "Found"), [(name, "; ".join(found)) for name, found in joint_findings(model).items()]
        ),
        _paragraph(TRADED) if model.drawing else "",
        "<h2>Wild readings</h2>",
        _outliers(learned, study),
        "</html>\n",
    ]
    return "\n".join(parts)


def _scores(learned: Learned) -> str:
    rows = [
        (name, *(f"{value * 1e3:.2f} mm" for value in (score.median, score.rms, score.tame_rms)))
        for name, score in (("Before: the drawing", learned.before), ("After: held out", learned.after))
        if score
    ]
    return _table((f"{learned.pair_count} pairs", "Median", "RMS of all", "RMS without wild readings"), rows)


def _outliers(learned: Learned, study: Study) -> str:
    count = learned.after.wild_count
    if not count:
        return _paragraph("None.")
    worst = np.argsort(-study.errors)[: min(wild(study.errors).sum(), LISTED)]
    rows = [
        (
            study.pairs.lines[row],
            f"{study.errors[row] * 1e3:.1f} mm",
            ", ".join(f"{v:.3f}" for v in study.pairs.positions[row]),
        )
        for row in worst
    ]
    text = f"{count} of {learned.pair_count} pairs err by over four medians, and hardly count in the fit."
    return _paragraph(text + f" Here are {len(rows)}." * (len(rows) < count)) + _table(
        ("Line of the file", "Error", "Reading (m)"), rows
    )


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _items(lines: Iterable[str]) -> str:
    return "".join(f"<li>{escape(line)}</li>" for line in lines)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{row('th', header)}{''.join(row('td', cells) for cells in rows)}</table>"
