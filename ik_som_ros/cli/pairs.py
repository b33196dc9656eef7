"""The options of the commands that read a pairs file."""

from __future__ import annotations

from typing import Any

import click


def pairs_options(function: Any) -> Any:
    """Add ``frame`` and ``calibration``, which go to ``read_samples``."""
    frame = click.option("--frame", metavar="NAME", help="The frame of pairs whose file names none.")
    calibration = click.option(
        "--calibration",
        metavar="ID",
        help="Take the pairs of this servo calibration, from a file of several.",
    )
    return frame(calibration(function))
