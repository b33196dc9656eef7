"""Finding the table in a CSV file: its separator, its header and its rows."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ik_som_ros.errors import InputError
from ik_som_ros.files import PathLike, read_text
from ik_som_ros.tables.headings import UNITS, name_key, split_heading
from ik_som_ros.tables.table import BETWEEN_CELLS, Column, Table
from ik_som_ros.tables.writing import unescape_text

MAX_BYTES = 100_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 200
MAX_CELLS = 20_000_000
MAX_ROWS_ABOVE_HEADER = 50
BATCH_ROWS = 200
SEPARATORS = (",", ";", "\t", "|", " ")
SUMMARY_LABELS = frozenset({"total", "totals", "sum", "average", "mean"})

Row = tuple[int, list[str]]


def read_table(path: PathLike, required: Sequence[str] = ("x", "y", "z")) -> Table:
    """Read the table whose header is the first row that names every ``required`` column."""
    return parse_table(read_text(path, MAX_BYTES), str(path), required)


def parse_table(text: str, source: str, required: Sequence[str]) -> Table:
    """Like ``read_table``, for text. ``source`` names it in errors."""
    if BETWEEN_CELLS in text:
        raise InputError(f"{source}: not UTF-8 text (it has a zero byte); save it as UTF-8 CSV")
    if text.count("\n") > MAX_ROWS + MAX_ROWS_ABOVE_HEADER:
        raise InputError(f"{source}: over the limit of {MAX_ROWS:,} rows")
    separator, header_line, header = _find_header(text, source, required)
    if len(header) * text.count("\n") > MAX_CELLS or text.count(separator) > MAX_CELLS:
        raise InputError(f"{source}: over the limit of {MAX_CELLS:,} cells")
    body = _body(text, source, separator, header_line, header)
    batch = list(islice(body, 2))
    units = _units_row(batch[0][1]) if batch else None
    if units:
        del batch[0]
    if not batch:
        raise InputError(f"{source}: there are no rows below the header")
    lines: list[int] = []
    pieces: list[Iterable[str]] = []
    while batch:
        numbers, rows = zip(*batch, strict=True)
        lines += numbers
        pieces.append([BETWEEN_CELLS.join(cells) for cells in zip(*rows, strict=True)])
        batch = list(islice(body, BATCH_ROWS))
    packed = map(BETWEEN_CELLS.join, zip(*pieces, strict=True))
    return Table(
        source, tuple(map(Column.under, _headings(header), packed, units or [""] * len(header))), lines
    )


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        raise csv.Error(f"line {reader.line_num}: not valid CSV: {error}") from error


def _headings(row: list[str]) -> list[str]:
    # NumPy's savetxt writes "# " before the header.
    return [unescape_text(cell.strip().removeprefix("# ")) for cell in row]


def _find_header(text: str, source: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    """The separator, and the line number and cells of the header."""
    start = text[:100_000]
    nearest = list(required)
    for separator in SEPARATORS:
        try:
            for line, row in islice(_rows(start, separator), MAX_ROWS_ABOVE_HEADER + 1):
                if len(row) > MAX_COLUMNS:
                    if separator == ",":
                        raise InputError(f"{source}, line {line}: over the limit of {MAX_COLUMNS} columns")
                    continue
                names = {name_key(split_heading(heading)[0]) for heading in _headings(row)}
                missing = [name for name in required if name_key(name) not in names]
                if not missing:
                    return separator, line, row
                nearest = min(nearest, missing, key=len)
        except csv.Error:
            continue
    lack = f" (no column {', '.join(nearest)})" if len(nearest) < len(required) else ""
    raise InputError(f"{source}: found no header row that names the columns {', '.join(required)}{lack}")


def _body(text: str, source: str, separator: str, header_line: int, header: list[str]) -> Iterator[Row]:
    """The rows with data, all as wide as the header."""
    width = len(header)
    try:
        for line, row in _rows(text, separator):
            first = row[0].strip() if row else ""
            if line <= header_line or row == header or not (first or "".join(row).strip()):
                continue
            if first.startswith("#") and not "".join(row[1:]).strip():
                continue
            if first.casefold() in SUMMARY_LABELS:
                raise InputError(
                    f"{source}, line {line}: {first!r} is a summary, not a measurement; delete it"
                )
            if len(row) != width:
                if "".join(row[width:]).strip():
                    raise InputError(
                        f"{source}, line {line}: {len(row)} cells under {width} headings; "
                        "look for a missing heading or a decimal comma"
                    )
                row = (row + [""] * width)[:width]
            yield line, row
    except csv.Error as error:
        raise InputError(f"{source}, {error}") from error


def _units_row(row: list[str]) -> list[str] | None:
    """The row's units, if it has some and no number, or only dashes for none."""
    units = [cell.strip(" ()[]-").casefold() for cell in row]
    named = any(unit in UNITS for unit in units) and not any(
        unit.lstrip("+−.,")[:1].isdigit() for unit in units
    )
    return units if named or not any(units) else None
