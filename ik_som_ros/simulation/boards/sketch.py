"""Our sketch, in Python. The same tests run against this and against the compiled firmware."""

from __future__ import annotations

from ik_som_ros.hardware import frames
from ik_som_ros.hardware.frames import Frame, Refusal
from ik_som_ros.hardware.wirings import WIRINGS
from ik_som_ros.simulation.boards.interface import Board

WATCHDOG_SECONDS = 1.0


class SketchBoard(Board):
    resets_on_opening = True

    def __init__(self, channel_count: int = 8, boot_seconds: float = 0.3) -> None:
        self._channels, self._boot_seconds = range(channel_count), boot_seconds
        self.reset(-boot_seconds)

    def reset(self, now: float) -> None:
        self.pulses = {}
        self._limits: dict[int, range] = {}
        self._boots_at: float | None = now + self._boot_seconds
        self._enabled_until = float("-inf")
        self._line = b""
        self._damaged = 0

    def exchange(self, data: bytes, now: float) -> bytes:
        said = b""
        if self._boots_at is not None:
            if now < self._boots_at:
                return b""
            self._boots_at = None
            said = frames.BANNER_TEXT + frames.encode("B", 0, frames.VERSION, len(self._channels))
        *lines, rest = (self._line + data).split(b"\n")
        self._line = rest[-2 * frames.LONGEST_BODY :]
        for line in lines:
            if frame := next(frames.decode(line + b"\n"), None):
                said += self._answer(frame, now)
            else:
                self._damaged = min(self._damaged + 1, 9999)
        return said

    def _answer(self, frame: Frame, now: float) -> bytes:
        if frame.kind == "V" and not frame.numbers:
            return frames.encode("I", frame.sequence, frames.VERSION, len(self._channels))
        if refusal := self._obey(frame, now):
            return frames.encode("N", frame.sequence, refusal.value)
        pulses = [round(self.pulses.get(c, 0)) for c in self._channels] if frame.kind == "Q" else []
        return frames.encode("A", frame.sequence, int(now < self._enabled_until), self._damaged, *pulses)

    def _obey(self, frame: Frame, now: float) -> Refusal | None:
        match frame.kind, frame.numbers:
            case "S", numbers if len(numbers) % 2 == 0:
                return self._set(list(zip(numbers[::2], numbers[1::2], strict=True)), now)
            case "L", (channel, low, high):
                return self._limit(channel, low, high)
            case "E", ():
                self._enabled_until = now + WATCHDOG_SECONDS
            case "H", ():
                self._enabled_until = now
            case "X", ():
                self._enabled_until, self.pulses = now, {}
            case "Q", ():
                pass
            case _:
                return Refusal.MALFORMED
        return None

    def _set(self, pulses: list[tuple[int, int]], now: float) -> Refusal | None:
        if now >= self._enabled_until:
            return Refusal.NOT_ENABLED
        if any(pulse not in self._limits.get(channel, ()) for channel, pulse in pulses):
            return Refusal.OUTSIDE_LIMITS
        self.pulses = self.pulses | dict(pulses)
        self._enabled_until = now + WATCHDOG_SECONDS
        return None

    def _limit(self, channel: int, low: int, high: int) -> Refusal | None:
        wiring = WIRINGS["arduino"]
        present = self.pulses.get(channel, low)
        if channel not in self._channels or not wiring.lowest <= low <= present <= high <= wiring.highest:
            return Refusal.OUTSIDE_LIMITS
        self._limits[channel] = range(low, high + 1)
        return None
