"""A wire straight to a simulated board, on a clock of its own, so that hours of driving take seconds."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from ik_som_ros.hardware.link import Unplugged
from ik_som_ros.simulation.boards.interface import Board

Damage = Callable[[bytes], bytes]


class DirectWire:
    """Each function queued in ``request_damage`` or ``reply_damage`` spoils one message."""

    name = "a direct wire"
    simulated = True

    def __init__(self, board: Board, baud: int) -> None:
        self.board, self.baud = board, baud
        self.time = 0.0
        self.plugged_in = True
        self.request_damage: deque[Damage] = deque()
        self.reply_damage: deque[Damage] = deque()
        self.after_write: Callable[[bytes], None] = lambda data: None
        self._unread = b""

    def write(self, data: bytes) -> None:
        self._check()
        self._exchange(self.request_damage.popleft()(data) if self.request_damage else data)
        self.after_write(data)

    def read(self, timeout: float) -> bytes:
        self._check()
        if timeout and not self._unread:
            self.time += min(timeout, 0.05) + 1e-9
            self._exchange(b"")
        unread, self._unread = self._unread, b""
        return unread

    def now(self) -> float:
        return self.time

    def close(self) -> None:
        self._unread = b""

    def _exchange(self, data: bytes) -> None:
        if reply := self.board.exchange(data, self.time):
            self._unread += self.reply_damage.popleft()(reply) if self.reply_damage else reply

    def _check(self) -> None:
        if not self.plugged_in:
            raise Unplugged(f"{self.name} is gone")
