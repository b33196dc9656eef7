"""A file of targets: ``x,y,z``, and optionally ``frame``, and ``dx,dy,dz`` or ``qx,qy,qz,qw``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ik_som_ros.errors import InputError
from ik_som_ros.files import PathLike
from ik_som_ros.tables.reading import read_table
from ik_som_ros.tables.table import Table


@dataclass(frozen=True)
class Targets:
    """Points in metres (N, 3), finger directions (N, 3) and xyzw quaternions (N, 4), with their lines."""

    points: np.ndarray
    directions: np.ndarray | None = None
    orientations: np.ndarray | None = None
    frame: str = ""
    lines: Sequence[int] = ()


def read_targets(path: PathLike, frame: str | None = None) -> Targets:
    """``frame`` is for a file that names none. Directions and quaternions come back as written."""
    table = read_table(path)
    points = table.quantities([table.column(axis) for axis in "xyz"], "length")
    directions, orientations = _vectors(table, "d", "xyz"), _vectors(table, "q", "xyzw")
    if directions is None and orientations is None and all(map(table.find, ("roll", "pitch", "yaw"))):
        raise InputError(f"{path}: roll, pitch and yaw are not read; give qx, qy, qz, qw, or delete them")
    return Targets(points, directions, orientations, table.frame(frame), table.lines)


def _vectors(table: Table, prefix: str, axes: str) -> np.ndarray | None:
    names = [prefix + axis for axis in axes]
    if not any(table.find(name) for name in names):
        return None
    return np.column_stack([table.numbers(table.column(name)) for name in names])
