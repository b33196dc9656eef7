"""The layout of a pairs file, and writing a whole one."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from ik_som_ros.files import PathLike
from ik_som_ros.samples.pairs import Pair, Samples
from ik_som_ros.tables import write_table
from ik_som_ros.tables.headings import split_heading

VERSION = 1
# The last column, so a row that has its version is a whole row.
VERSION_COLUMN = "pairs_version"


def approach_column(joint: str) -> str:
    """The heading under which a joint's direction of approach stands."""
    return f"{joint}_approach"


def header_of(joint_names: Sequence[str], prismatic: Collection[str] = ()) -> list[str]:
    """The headings of a file of pairs."""
    joints = [_joint_heading(name, name in prismatic) for name in joint_names]
    approaches = map(approach_column, joint_names)
    return [*joints, "x", "y", "z", "frame", "time", *approaches, "measured", "calibration", VERSION_COLUMN]


def _joint_heading(name: str, slides: bool) -> str:
    if slides:
        return f"{name} (m)"
    # A name that seems to end in a unit needs its real one after it.
    return f"{name} (rad)" if split_heading(name)[1] else name


def row_of(pair: Pair) -> list[object]:
    """The cells under ``header_of``, to a nanometre, a nanoradian and a millisecond."""
    numbers = [round(value, 9) for value in (*pair.joints, *pair.position)]
    time = round(pair.time, 3) if math.isfinite(pair.time) else None
    return [*numbers, pair.frame, time, *pair.approach, int(pair.measured), pair.calibration, VERSION]


def write_samples(path: PathLike, samples: Samples) -> None:
    """Replace ``path`` with these pairs, atomically."""
    write_table(path, header_of(samples.joint_names, samples.prismatic), map(row_of, samples))
