"""What the driver and the tools need from any controller."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ik_som_ros.errors import HardwareError
from ik_som_ros.hardware.link import Link

Pulses = Mapping[int, int]  # by channel
Limits = Mapping[int, tuple[int, int]]
_RESENDS = 4
POWER_ADVICE = "Give the servos a stronger power supply, separate from the board's."


@dataclass(frozen=True)
class Reading:
    """What a controller says of itself."""

    held: Pulses  # the pulses that it is sending; a limp channel is absent
    measured: Pulses  # where the servos are, if they can tell
    trouble: str = ""

    @property
    def known(self) -> dict[int, int]:
        """Where each servo can be taken over without a jump."""
        return {**self.measured, **self.held}


class Controller(ABC):
    """Any method may raise HardwareError. ``greet``, ``read`` and ``hold`` move nothing."""

    def __init__(self, link: Link, channels: Sequence[int]) -> None:
        self.link = link
        self.channels = tuple(channels)

    @property
    @abstractmethod
    def update_bytes(self) -> int:
        """The most bytes that one ``send`` puts on the wire, both ways."""

    @abstractmethod
    def greet(self) -> str:
        """Check that the right device answers, and describe it."""

    @abstractmethod
    def read(self) -> Reading:
        """Report on every channel."""

    @abstractmethod
    def start(self, pulses: Pulses, limits: Limits) -> None:
        """Take over these channels at these pulses."""

    def confirm(self) -> Pulses:
        """Check that the last ``send`` was taken, and return where the servos are if they can tell.

        Call it before each ``send``, which on its own would snatch up an arm that a dip in power has dropped.
        """
        return {}

    @abstractmethod
    def send(self, pulses: Pulses) -> None:
        """Move the started channels."""

    def hold(self) -> None:  # noqa: B027 (most controllers hold by themselves)
        """Keep the pulses as they are, with nobody driving."""

    @abstractmethod
    def limp(self) -> None:
        """Stop driving every channel. The arm falls."""

    def _steady(self, query: Callable[[], Reading]) -> Reading:
        """For replies without a checksum: believe what is said twice running, or any report of trouble."""
        reading, before = query(), None
        for _ in range(2 * _RESENDS):
            if reading.trouble or reading == before:
                return reading
            reading, before = query(), reading
        raise HardwareError(
            "the pulses keep changing; check the cable, and stop any script on the controller"
        )

    def _insist(self, complaint: Callable[[], str], resend: Callable[[], None]) -> None:
        """For commands that are not acknowledged: repeat the last one until reading back finds no fault."""
        for _ in range(_RESENDS):
            if not complaint():
                return
            self.link.errors += 1
            resend()
        if remaining := complaint():
            raise HardwareError(remaining)
