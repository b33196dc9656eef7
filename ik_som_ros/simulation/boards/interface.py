"""What a port and an arm need from a simulated controller."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping


class Board(ABC):
    """``pulses`` holds what each channel is driven to; a limp channel is absent. Times are in seconds."""

    resets_on_opening = False
    pulses: dict[int, float]

    @abstractmethod
    def reset(self, now: float) -> None:
        """Start again, as after a dip in power."""

    @abstractmethod
    def exchange(self, data: bytes, now: float) -> bytes:
        """Run until ``now``, take these bytes, and return whatever the board has to say."""

    def sense(self, shafts: Mapping[int, float]) -> None:  # noqa: B027 (PWM servos report nothing)
        """Learn where the servos really are, as pulses."""
