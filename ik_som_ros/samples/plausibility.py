"""Catching degrees and millimetres in columns whose heading gives no unit."""

from __future__ import annotations

import math

import numpy as np

from ik_som_ros.errors import InputError
from ik_som_ros.tables import Column, Table

MAX_BARE_ANGLE = 2 * math.pi + 0.5
MAX_BARE_LENGTH = 3.0
MAX_BARE_DISTANCE = 20.0


def check_angles(table: Table, column: Column, values: np.ndarray) -> None:
    """Refuse a revolute joint without a unit that goes well past one turn."""
    peak = values[np.abs(values).argmax()]
    if not column.unit and abs(peak) > MAX_BARE_ANGLE:
        raise InputError(
            f"{table.source}: {column.heading!r} reaches {peak:g}, which looks like degrees; "
            f"head the column '{column.heading} (deg)', or '{column.heading} (rad)' if it is in radians"
        )


def check_slides(table: Table, column: Column, values: np.ndarray) -> None:
    """Refuse a prismatic joint without a unit that travels several metres."""
    peak = values[np.abs(values).argmax()]
    if not column.unit and abs(peak) > MAX_BARE_LENGTH:
        raise _not_metres(table, column, f"reaches {peak:g}")


def check_positions(table: Table, positions: np.ndarray) -> None:
    """Refuse an axis without a unit that is too wide or too far for an arm. A few wild readings pass."""
    for axis, values in zip("xyz", positions.T, strict=True):
        column = table.column(axis)
        low, middle, high = np.percentile(values, (15, 50, 85), method="nearest")
        if not column.unit and (high - low > MAX_BARE_LENGTH or abs(middle) > MAX_BARE_DISTANCE):
            raise _not_metres(table, column, f"mostly runs from {low:g} to {high:g}")


def _not_metres(table: Table, column: Column, evidence: str) -> InputError:
    return InputError(
        f"{table.source}: {column.heading!r} {evidence}, which looks like millimetres or centimetres; "
        f"head the column '{column.heading} (mm)' or '(cm)', or '{column.heading} (m)' if it is in metres"
    )
