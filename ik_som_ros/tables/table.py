"""A table's columns, and their cells as numbers in SI units."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from ik_som_ros.errors import InputError
from ik_som_ros.tables.headings import UNITS, Quantity, Unit, name_key, split_heading
from ik_som_ros.tables.writing import unescape_text

MAX_MAGNITUDE = 1e12
BETWEEN_CELLS = "\0"

_COMMA_NUMBER = re.compile(r"[-+−]?\d*,\d+(?:[eE][-+]?\d+)?")
_COULD_BE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[,.]\d{3}")


@dataclass(frozen=True)
class Column:
    """One column. ``name`` is its heading without the unit, and ``unit`` that unit's spelling or "".

    The cells are kept as one string, in a tenth of the memory that a string for each would take.
    """

    heading: str
    name: str
    unit: str
    packed: str

    def cells(self) -> list[str]:
        return self.packed.split(BETWEEN_CELLS)

    @classmethod
    def under(cls, heading: str, packed: str, unit_below: str = "") -> Column:
        """The column with this heading, whose unit may also stand in a row of its own."""
        name, unit = split_heading(heading)
        return cls(heading, name, unit or unit_below, packed)


@dataclass(frozen=True)
class Table:
    """The cells of a CSV file. ``lines`` holds each row's line number in the file."""

    source: str
    columns: tuple[Column, ...]
    lines: Sequence[int]

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> Column | None:
        """The column of this name, whatever its letter case, spacing and unit."""
        key = name_key(name)
        for column in self.columns:
            # A name such as "finger_m" only looks as if it ended in a unit.
            if column.name != column.heading and name_key(column.heading) == key:
                return Column(column.heading, column.heading, "", column.packed)
        found = [column for column in self.columns if name_key(column.name) == key]
        if len(found) > 1:
            exact = [column for column in found if column.name == name]
            if len(exact) != 1 or len({column.unit for column in found}) > 1:
                headings = " and ".join(repr(column.heading) for column in found)
                raise InputError(f"{self.source}: columns {headings} both give {name!r}; keep one")
            return exact[0]
        return found[0] if found else None

    def column(self, name: str) -> Column:
        """Like ``find``, for a column that must be there."""
        column = self.find(name)
        if column is None:
            headings = ", ".join(repr(column.heading) for column in self.columns if column.heading)
            raise InputError(f"{self.source}: no column {name!r}; the columns are {headings}")
        return column

    def texts(self, name: str) -> list[str]:
        """A column's cells as text, all empty if there is no such column."""
        column = self.find(name)
        if column is None:
            return [""] * len(self)
        cells = column.cells()
        cleaned = {cell: unescape_text(cell.strip()) for cell in set(cells)}
        return [cleaned[cell] for cell in cells]

    def frame(self, given: str | None = None, rows: np.ndarray | None = None) -> str:
        """The frame of ``x,y,z`` in all rows or a mask of them. One typed in only some stands for all."""
        texts = self.texts("frame")
        named = [text for text in (texts if rows is None else compress(texts, rows)) if text]
        if len(set(named)) > 1:
            raise InputError(
                f"{self.source}: the rows are in different frames ({tally(named)}); keep one frame"
            )
        if named and given and named[0] != given:
            raise InputError(f"{self.source}: the rows are in {named[0]}, not in {given}")
        return named[0] if named else given or ""

    def unit(self, column: Column, quantity: Quantity | None = None) -> Unit | None:
        """The unit that a column declares. It must be a known one, and of ``quantity`` if that is given."""
        if not column.unit:
            return None
        unit = UNITS.get(column.unit)
        if unit is None or quantity not in (None, unit.quantity):
            known = {"length": "m, cm, mm or in", "angle": "rad or deg", None: "rad, deg, m, cm, mm or in"}
            raise InputError(
                f"{self.source}: column {column.heading!r} is in {column.unit!r}; use {known[quantity]}"
            )
        return unit

    def quantities(self, columns: Sequence[Column], quantity: Quantity) -> np.ndarray:
        """Columns of one quantity as an (N, k) array in metres or radians."""
        units = [self.unit(column, quantity) for column in columns]
        scaled = [column for column, unit in zip(columns, units, strict=True) if unit and unit.scale != 1]
        if scaled and None in units:
            bare = columns[units.index(None)]
            raise InputError(
                f"{self.source}: column {scaled[0].heading!r} is in {scaled[0].unit} but {bare.heading!r} "
                f"has no unit; give it one, as in '{bare.heading} ({scaled[0].unit})'"
            )
        values = np.empty((len(self), len(columns)))
        for index, (column, unit) in enumerate(zip(columns, units, strict=True)):
            values[:, index] = self.numbers(column) * (unit.scale if unit else 1.0)
        return values

    def numbers(self, column: Column, blank: float | None = None) -> np.ndarray:
        """A column's finite numbers as written. An empty cell is refused unless ``blank`` stands for it."""
        try:
            values = np.fromiter(map(float, column.cells()), float, len(self))
            if (np.abs(values) <= MAX_MAGNITUDE).all() and not self._has_decimal_commas:
                return values
        except ValueError:
            pass
        return np.array([self._number(column, row, cell, blank) for row, cell in enumerate(column.cells())])

    def fault(self, column: Column, row: int, problem: str) -> InputError:
        """An error that names a cell's line, column and content."""
        cell = column.cells()[row].strip()[:40]
        return InputError(
            f"{self.source}, line {self.lines[row]}, column {column.heading!r}: {cell!r} {problem}"
        )

    def _number(self, column: Column, row: int, cell: str, blank: float | None) -> float:
        text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
        if not text:
            if blank is None:
                raise self.fault(column, row, "is empty; fill it in or delete the row")
            return blank
        if _COULD_BE_THOUSANDS.fullmatch(text) and ("," in text) != self._has_decimal_commas:
            whole, fraction = re.split("[.,]", text)
            decimal = f"{whole}{',' if self._has_decimal_commas else '.'}{fraction}"
            raise self.fault(column, row, f"is ambiguous; write {whole}{fraction} or {decimal}")
        if _COMMA_NUMBER.fullmatch(text):
            text = text.replace(",", ".")
        try:
            value = float(text)
        except ValueError:
            hint = "; a unit belongs in the heading" if re.fullmatch(r"[-+\d.,]+\s*[a-z°]+", text) else ""
            raise self.fault(column, row, f"is not a number{hint}") from None
        if not abs(value) <= MAX_MAGNITUDE:
            raise self.fault(
                column, row, "is too large" if math.isfinite(value) else "is not a finite number"
            )
        return value

    @cached_property
    def _has_decimal_commas(self) -> bool:
        cells = (cell.strip() for column in self.columns if "," in column.packed for cell in column.cells())
        return any(
            _COMMA_NUMBER.fullmatch(cell) and not _COULD_BE_THOUSANDS.fullmatch(cell) for cell in cells
        )


def tally(texts: Sequence[str]) -> str:
    """The commonest of a column's texts with their counts, for a message."""
    return ", ".join(f"{count} in {text!r}" for text, count in Counter(texts).most_common(5))
