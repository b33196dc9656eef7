"""A Lynxmotion SSC-32U, by its user guide."""

from __future__ import annotations

import re

from ik_som_ros.simulation.boards.interface import Board

_LONGEST_LINE = 512


def _bounded(width: int) -> int:
    return min(max(width, 500), 2500)


class Ssc32Board(Board):
    def __init__(self) -> None:
        self.reset(0.0)

    def reset(self, now: float) -> None:
        self.pulses = {}
        self._ramps: dict[int, tuple[float, float, float, float]] = {}  # from, to, start time, seconds
        self._line = b""

    @property
    def targets(self) -> dict[int, float]:
        """Where each channel's pulse is heading."""
        return self.pulses | {channel: ramp[1] for channel, ramp in self._ramps.items()}

    def exchange(self, data: bytes, now: float) -> bytes:
        for channel, (start, end, began, seconds) in list(self._ramps.items()):
            self.pulses[channel] = start + (end - start) * min((now - began) / seconds, 1.0)
            if now >= began + seconds:
                del self._ramps[channel]
        *lines, rest = (self._line + data).split(b"\r")
        self._line = rest[-_LONGEST_LINE:]
        uncancelled = (line.rpartition(b"\x1b")[2] for line in lines)
        return b"".join(self._obey(b"".join(line.upper().split()), now) for line in uncancelled)

    def _obey(self, line: bytes, now: float) -> bytes:
        if line == b"VER":
            return b"SSC32-V2.50USB\r"
        if line == b"Q":
            return b"+" if self._ramps else b"."
        time = re.search(rb"T(\d{1,5})", line)
        seconds = int(time[1]) / 1000 if time else 0.0
        found = re.findall(rb"#(\d{1,2})(?:P(\d{1,4})(?:S(\d{1,6}))?|L)", line)
        moves = [[int(number or 0) for number in move] for move in found]
        for channel, width, speed in moves:  # A group ends together, so its slowest servo sets the time.
            if speed and channel in self.pulses:
                seconds = max(seconds, abs(_bounded(width) - self.pulses[channel]) / speed)
        for channel, width, _ in moves:
            self._set(channel, width, now, seconds)
        return bytes(int(self.pulses.get(int(c), 0)) // 10 for c in re.findall(rb"QP(\d{1,2})", line))

    def _set(self, channel: int, width: int, now: float, seconds: float) -> None:
        self._ramps.pop(channel, None)
        pulse = _bounded(width)
        if not width:
            self.pulses.pop(channel, None)
        elif seconds and channel in self.pulses:  # A first move ignores its time.
            self._ramps[channel] = (self.pulses[channel], pulse, now, seconds)
        else:
            self.pulses[channel] = pulse
