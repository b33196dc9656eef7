"""Single keys from a terminal, without waiting for Enter, and one status line under the messages."""

from __future__ import annotations

import os
import re
import select
import shutil
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_KEY = re.compile(r"\x1b[\[O][0-9;]*[@-~]|.", re.DOTALL)
_ARROWS = {"A": "up", "B": "down", "C": "right", "D": "left"}
_NAMES = {"\r": "enter", "\n": "enter", "\x7f": "backspace", "\b": "backspace", "\x1b": "escape"}
_CLEAR_LINE = "\r\x1b[K"


class Keyboard:
    def __init__(self) -> None:
        self._shown = self._said = ""

    def keys(self, timeout: float) -> list[str]:
        """The keys pressed within ``timeout``. Raises EOFError when the terminal has gone."""
        if not select.select([sys.stdin], [], [], timeout)[0]:
            return []
        typed = b""
        with suppress(OSError):
            typed = os.read(sys.stdin.fileno(), 256)
        if not typed:
            raise EOFError
        self._said = ""
        keys = _KEY.findall(typed.decode(errors="ignore"))
        return [_ARROWS.get(key[-1], key) if len(key) > 1 else _NAMES.get(key, key) for key in keys]

    def say(self, message: str) -> None:
        """Print a message, unless it was just printed and no key has been pressed since."""
        if message != self._said:
            self._shown, self._said = "", message
            print(_CLEAR_LINE + message, flush=True)

    def show(self, status: str) -> None:
        if status != self._shown:
            self._shown = status
            print(_CLEAR_LINE + status[: shutil.get_terminal_size().columns - 1], end="", flush=True)


@contextmanager
def keyboard() -> Iterator[Keyboard]:
    """Keys typed before this are dropped, so that none can move a servo unseen."""
    before = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin, termios.TCSAFLUSH)
    try:
        yield Keyboard()
    finally:
        with suppress(OSError, termios.error):
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)
            print(_CLEAR_LINE, end="")
