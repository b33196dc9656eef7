"""Column headings: a name, and perhaps a unit, as in ``x_mm`` or ``Elbow (deg)``."""

from __future__ import annotations

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

Quantity = Literal["length", "angle"]


@dataclass(frozen=True)
class Unit:
    """``scale`` turns a value in this unit into metres or radians."""

    quantity: Quantity
    scale: float


UNITS = {
    spelling: unit
    for unit, spellings in (
        (Unit("length", 1.0), "m metre metres meter meters"),
        (Unit("length", 0.01), "cm centimetre centimetres centimeter centimeters"),
        (Unit("length", 0.001), "mm millimetre millimetres millimeter millimeters"),
        (Unit("length", 0.0254), 'in inch inches "'),
        (Unit("angle", 1.0), "rad rads radian radians"),
        (Unit("angle", math.pi / 180), "deg degs degree degrees °"),
    )
    for spelling in spellings.split()
}
MAX_HEADING_LENGTH = 200

_BRACKETED = re.compile(r"(.*?)[\s_]*[(\[](?:in )?([^()\[\]]*)[)\]]")
_SUFFIXED = re.compile(r"(.+?)(?:(?: in |[\s_/,.-]+)([^\W\d_]+)|[\s_]*(°))")


def name_key(name: str) -> str:
    """What is left of a name without its letter case and its way of joining words."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def split_heading(heading: str) -> tuple[str, str]:
    """Split off the unit's spelling. Brackets always hold a unit; a bare last word only if it is one."""
    # The ordinal sign passes for a degree sign on many keyboards.
    text = unicodedata.normalize("NFKC", heading.replace("º", "°")).strip()
    if len(text) <= MAX_HEADING_LENGTH:
        if match := _BRACKETED.fullmatch(text):
            return match[1], match[2].strip().casefold()
        if (match := _SUFFIXED.fullmatch(text)) and (unit := (match[2] or match[3]).casefold()) in UNITS:
            return match[1], unit
    return heading, ""
