"""Writing CSV in which text stays text when a spreadsheet opens it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from ik_som_ros.files import PathLike, atomic_write

ROWS_PER_WRITE = 500

_FORMULA = re.compile(r"'*\s*[-=+@]")


def escape_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula, and keep it on one line."""
    text = " ".join(text.splitlines())
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_text(cell: str) -> str:
    """Take off the apostrophe that ``escape_text`` added."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def format_rows(rows: Iterable[Sequence[object]]) -> str:
    """Rows as CSV text. Numbers keep every digit, and None is an empty cell."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [escape_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def write_table(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Replace ``path`` with a table. If ``rows`` raises or the disk fills, the old file stays."""
    remaining = chain([header], rows)
    with atomic_write(path) as file:
        while text := format_rows(islice(remaining, ROWS_PER_WRITE)):
            file.write(text.encode())
