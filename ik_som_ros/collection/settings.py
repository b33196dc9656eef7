"""What counts as settled. The collector's parameters and ``import-bag``'s options derive from this."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from ik_som_ros.errors import InputError


def _setting(default: float, text: str, low: float, high: float) -> Any:
    return field(default=default, metadata={"help": text, "range": (low, high)})


@dataclass(frozen=True)
class PairingSettings:
    """Times are in seconds, angles in radians and lengths in metres."""

    max_lag: float = _setting(0.95, "Longest delay from a movement to its reading, in s.", 0, 10)
    still_time: float = _setting(0.25, "Shortest time for which the fingertip must rest, in s.", 0.05, 10)
    joint_tolerance: float = _setting(0.004, "A joint rests while it stays this close, in rad.", 1e-5, 0.1)
    max_noise: float = _setting(0.01, "Largest scatter of a resting fingertip, per axis, in m.", 1e-5, 0.1)
    max_joint_age: float = _setting(1.2, "Longest gap between two reports of one joint, in s.", 0.01, 60)

    def __post_init__(self) -> None:
        for setting in fields(PairingSettings):
            value, (low, high) = getattr(self, setting.name), setting.metadata["range"]
            if not low <= value <= high:
                raise InputError(f"{setting.name} must be from {low:g} to {high:g}, not {value:g}")
