"""A pseudo-terminal that behaves as a USB serial port with a board behind it."""

from __future__ import annotations

import fcntl
import os
import select
import termios
import threading
import time
import tty
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ik_som_ros.errors import InputError
from ik_som_ros.files import PathLike
from ik_som_ros.hardware.ports import SIMULATOR_MARK
from ik_som_ros.simulation.boards.interface import Board

_IDLE_SECONDS, _LONGEST_TICK = 0.01, 0.1


class VirtualPort:
    """Serves a board at ``path`` for the length of a ``with`` block.

    It adds what a pseudo-terminal lacks: bytes take their time, a wrong baud rate is not understood, and
    opening raises DTR, which resets an Arduino.
    """

    def __init__(self, board: Board, path: PathLike, baud: int, marked: bool = True) -> None:
        self.board, self.path, self._baud, self._marked = board, Path(path).expanduser(), baud, marked
        self.lock = threading.Lock()  # Hold it to touch the board.
        self.resets = 0
        self.after_exchange: Callable[[bytes, float], None] = lambda data, now: None
        self.closed = threading.Event()  # Set while no program has the port open.
        self._dtr = False
        self._time = self._last_tick = time.monotonic()
        self._ending = threading.Event()

    def __enter__(self) -> VirtualPort:
        self._make_room()
        self._master, slave = os.openpty()
        tty.setraw(slave)
        settings = termios.tcgetattr(slave)
        settings[2] |= termios.HUPCL
        termios.tcsetattr(slave, termios.TCSANOW, settings)
        if self._marked:
            fcntl.ioctl(slave, termios.TIOCSWINSZ, SIMULATOR_MARK)
        os.set_blocking(self._master, False)
        # A link to /dev/pts/N would outlive a killed simulator, and lead to that number's next user.
        self._handle = os.open(os.ttyname(slave), os.O_PATH)
        os.close(slave)
        self.path.symlink_to(f"/proc/{os.getpid()}/fd/{self._handle}")
        self._ending.clear()
        self._thread = threading.Thread(target=self._serve, name="virtual port", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Pull the cable."""
        self._ending.set()
        self._thread.join()
        self.path.unlink(missing_ok=True)
        os.close(self._handle)
        os.close(self._master)
        self._dtr = False

    def _make_room(self) -> None:
        path = self.path
        if path.is_symlink() and not path.exists() and path.readlink().match("/proc/*/fd/*"):
            path.unlink()
        if path.is_symlink() or path.exists():
            raise InputError(f"{path} already exists; end the simulator that made it, or choose another port")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make {path}: {error.strerror}") from error
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"cannot make {path}: no permission")

    def _serve(self) -> None:
        poller = select.poll()
        poller.register(self._master, select.POLLIN)
        while not self._ending.is_set():
            events = dict(poller.poll(1000 * _IDLE_SECONDS)).get(self._master, 0)
            is_open = not events & select.POLLHUP
            (self.closed.clear if is_open else self.closed.set)()
            data = self._receive() if events & select.POLLIN else b""
            self._take_time(data)
            with self.lock:
                now = self._tick()
                self._follow_dtr(is_open, now)
                reply = self.board.exchange(data, now)
                self.after_exchange(data, now)
            self._take_time(reply)
            if not is_open:
                time.sleep(_IDLE_SECONDS)
            elif reply:
                with suppress(OSError):  # Nobody is reading.
                    os.write(self._master, reply)

    def _tick(self) -> float:
        """The board's clock. It skips any stall of this process, which is no silence of the host's."""
        before, self._last_tick = self._last_tick, time.monotonic()
        self._time += min(self._last_tick - before, _LONGEST_TICK)
        return self._time

    def _receive(self) -> bytes:
        with suppress(OSError):
            data = os.read(self._master, 4096)
            speed = termios.tcgetattr(self._master)[4]
            return data if speed == getattr(termios, f"B{self._baud}", speed) else b""
        return b""

    def _take_time(self, data: bytes) -> None:
        if data:
            time.sleep(10 * len(data) / self._baud)

    def _follow_dtr(self, is_open: bool, now: float) -> None:
        if is_open and not self._dtr:
            self._dtr = True
            if self.board.resets_on_opening:
                self.resets += 1
                self.board.reset(now)
        elif not is_open and termios.tcgetattr(self._master)[2] & termios.HUPCL:
            self._dtr = False
