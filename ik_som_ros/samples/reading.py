"""Reading a pairs file, whether the collector wrote it or a person typed it."""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence

import numpy as np

from ik_som_ros.errors import InputError
from ik_som_ros.files import PathLike, read_text
from ik_som_ros.samples.pairs import Samples, check_joint_names
from ik_som_ros.samples.plausibility import check_angles, check_positions, check_slides
from ik_som_ros.samples.writing import VERSION, VERSION_COLUMN, approach_column
from ik_som_ros.tables import Column, Table
from ik_som_ros.tables.headings import name_key
from ik_som_ros.tables.reading import MAX_BYTES, parse_table
from ik_som_ros.tables.table import tally

CHOOSER = "--calibration"
# Headings that people put to the left of their joints.
NOT_JOINTS = frozenset(
    {"", "#", "n", "no", "no.", "nr", "id", "index", "row", "sample", "pose", "point", "name", "label"}
    | {"t", "time", "timestamp", "stamp", "date", "note", "notes", "comment", "comments"}
    | {"frame", "measured", "calibration", name_key(VERSION_COLUMN)}
)


def read_samples(
    path: PathLike,
    joint_names: Sequence[str] | None = None,
    *,
    prismatic: Collection[str] | None = None,
    calibration: str | None = None,
    frame: str | None = None,
    chooser: str = CHOOSER,
) -> Samples:
    """Read pairs, in metres and radians whatever units the headings give.

    With ``joint_names`` those columns are read, in that order; without, the joints are the columns before
    ``x``. ``prismatic`` names the joints that slide; without it, those with a length unit do. A file with
    pairs from several servo calibrations is refused unless ``calibration`` picks one; the refusal calls it
    ``chooser``, as the caller's user knows it. ``frame`` is for a file that names none.
    """
    text = read_text(path, MAX_BYTES)
    whole = without_cut_row(text)
    if len(whole) < len(text):
        logging.getLogger(__name__).warning("%s: the last line was cut short, and is left out", path)
    table = parse_table(whole, str(path), "xyz")
    samples = samples_in(table, joint_names, prismatic, calibration, frame, chooser)
    columns = _joint_columns(table, joint_names)
    for (name, column), values in zip(columns.items(), samples.joints.T, strict=True):
        (check_slides if name in samples.prismatic else check_angles)(table, column, values)
    check_positions(table, samples.positions)
    return samples


def without_cut_row(text: str) -> str:
    """Drop a last row that a power cut interrupted. Only a file that the collector wrote can show one."""
    if text.partition("\n")[0].endswith(f",{VERSION_COLUMN}") and "\n" in text:
        end = text.rindex("\n") + 1
        if text[end:].strip() and text[end:].rstrip(", ").count(",") < text.count(",", 0, text.index("\n")):
            return text[:end]
    return text


def samples_in(
    table: Table,
    joint_names: Sequence[str] | None = None,
    prismatic: Collection[str] | None = None,
    calibration: str | None = None,
    frame: str | None = None,
    chooser: str = CHOOSER,
) -> Samples:
    """A table's pairs, without asking whether their sizes are plausible."""
    _check_version(table)
    columns = _joint_columns(table, joint_names)
    if prismatic is None:
        prismatic = _in_length_units(table, columns)
    joints = _joint_values(table, columns, prismatic)  # First, or a stray row would pass for a calibration.
    calibration, rows = _choose_calibration(table, calibration, chooser)
    samples = Samples(
        joint_names=tuple(columns),
        joints=joints,
        positions=table.quantities([table.column(axis) for axis in "xyz"], "length"),
        frame=table.frame(frame, rows),
        times=_times(table),
        approach=np.column_stack([_approach(table, name) for name in columns]),
        measured=np.array(
            [text.casefold() in ("1", "1.0", "true", "yes") for text in table.texts("measured")]
        ),
        calibration=calibration,
        prismatic=tuple(name for name in columns if name in prismatic),
        lines=np.array(table.lines),
    )
    return samples.subset(rows)


def read_joint_values(table: Table, joint_names: Sequence[str]) -> np.ndarray:
    """The named joints of any table, as an (N, n) array in SI units."""
    columns = _joint_columns(table, joint_names)
    return _joint_values(table, columns, _in_length_units(table, columns))


def _in_length_units(table: Table, columns: dict[str, Column]) -> list[str]:
    return [
        name for name, column in columns.items() if (unit := table.unit(column)) and unit.quantity == "length"
    ]


def _check_version(table: Table) -> None:
    column = table.find(VERSION_COLUMN)
    if column and (newest := table.numbers(column, blank=VERSION).max()) > VERSION:
        raise InputError(
            f"{table.source}: pairs format {newest:g} is newer than {VERSION}; update ik_som_ros"
        )


def _joint_columns(table: Table, joint_names: Sequence[str] | None) -> dict[str, Column]:
    if joint_names is None:
        position = [table.column(axis) for axis in "xyz"]
        before = table.columns[: min(i for i, c in enumerate(table.columns) if any(c is p for p in position))]
        joint_names = [_joint_name(column) for column in before if _may_be_joint(table, column)]
        try:
            check_joint_names(tuple(joint_names))
        except InputError as error:
            raise InputError(
                f"{table.source}: the joints are the columns before x, y, z, and {error}"
            ) from None
    return {name: table.column(name) for name in joint_names}


def _may_be_joint(table: Table, column: Column) -> bool:
    """A heading such as "index" or "T" is a label, unless a direction of approach is recorded for it."""
    key = name_key(column.name)
    if key in NOT_JOINTS:
        return bool(key and table.find(approach_column(column.name)))
    return not key.endswith(name_key(approach_column("")))


def _joint_name(column: Column) -> str:
    """Without brackets, "_m" and "_in" are more likely the end of a joint's name than its unit."""
    return column.heading if column.heading.casefold().endswith(("_m", "_in")) else column.name


def _joint_values(table: Table, columns: dict[str, Column], prismatic: Collection[str]) -> np.ndarray:
    slides = np.array([name in prismatic for name in columns])
    values = np.empty((len(table), len(columns)))
    values[:, slides] = table.quantities([c for name, c in columns.items() if name in prismatic], "length")
    values[:, ~slides] = table.quantities(
        [c for name, c in columns.items() if name not in prismatic], "angle"
    )
    return values


def _choose_calibration(table: Table, wanted: str | None, chooser: str) -> tuple[str, np.ndarray]:
    """The calibration to use, and a mask of its rows."""
    found = table.texts("calibration")
    if wanted is None and len(set(found)) > 1:
        raise InputError(
            f"{table.source}: the pairs come from different servo calibrations ({tally(found)}), "
            f"under which one angle is not one pose; pick one with {chooser}, or keep only its rows"
        )
    chosen = found[0] if wanted is None else wanted
    if chosen not in found:
        raise InputError(f"{table.source}: no pair has the calibration {chosen!r} ({tally(found)})")
    return chosen, np.array([calibration == chosen for calibration in found])


def _times(table: Table) -> np.ndarray:
    """Times are only a record, so a column of dates or clock times does not stop the file being read."""
    column = table.find("time")
    try:
        return table.numbers(column, blank=np.nan) if column else np.empty(0)
    except InputError:
        return np.empty(0)


def _approach(table: Table, joint: str) -> np.ndarray:
    column = table.find(approach_column(joint))
    if column is None:
        return np.zeros(len(table))
    values = table.numbers(column, blank=0)
    wrong = np.flatnonzero(~np.isin(values, (-1, 0, 1)))
    if wrong.size:
        raise table.fault(column, wrong[0], "is not -1, 0 or 1")
    return values
