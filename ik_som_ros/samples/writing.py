"""The layout of a pairs file, and writing a whole one."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ik_som_ros.files import PathLike
from ik_som_ros.samples.pairs import Samples
from ik_som_ros.tables import write_table
from ik_som_ros.tables.headings import split_heading

VERSION = 1
# The last column, so a row that has its version is a whole row.
VERSION_COLUMN = "pairs_version"


def approach_column(joint: str) -> str:
    """The heading under which a joint's direction of approach stands."""
    return f"{joint}_approach"


def header_of(samples: Samples) -> list[str]:
    """The headings of the file that holds these pairs."""
    joints = [_joint_heading(name, name in samples.prismatic) for name in samples.joint_names]
    approaches = map(approach_column, samples.joint_names)
    return [*joints, "x", "y", "z", "frame", "time", *approaches, "measured", "calibration", VERSION_COLUMN]


def _joint_heading(name: str, slides: bool) -> str:
    if slides:
        return f"{name} (m)"
    # A name that seems to end in a unit needs its real one after it.
    return f"{name} (rad)" if split_heading(name)[1] else name


def rows_of(samples: Samples) -> Iterator[list[object]]:
    """The cells under ``header_of``, to a nanometre, a nanoradian and a millisecond."""
    arrays = samples.joints.round(9), samples.positions.round(9), samples.times.round(3), samples.approach
    columns = [array.tolist() for array in (*arrays, samples.measured.astype(int))]
    for joints, position, time, approach, measured in zip(*columns, strict=True):
        when = time if math.isfinite(time) else None
        yield [*joints, *position, samples.frame, when, *approach, measured, samples.calibration, VERSION]


def write_samples(path: PathLike, samples: Samples) -> None:
    """Replace ``path`` with these pairs, atomically."""
    write_table(path, header_of(samples), rows_of(samples))
