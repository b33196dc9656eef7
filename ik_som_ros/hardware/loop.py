"""The thread that ticks a driver, on the monotonic clock whatever ROS time does."""

from __future__ import annotations

import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable

from ik_som_ros.hardware.driver import Driver, State

_REMEMBERED_TICKS = 500
_BRAKING_SECONDS = 5.0


class ControlLoop:
    """Calls ``after_tick`` from its own thread after each tick."""

    def __init__(self, driver: Driver, after_tick: Callable[[], None]) -> None:
        self._driver, self._after_tick = driver, after_tick
        self._lateness: deque[float] = deque(maxlen=_REMEMBERED_TICKS)
        self._wake, self._ending = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="control loop", daemon=True)

    def start(self) -> None:
        # By default a thread that is planning a long move keeps the interpreter for 5 ms at a time.
        sys.setswitchinterval(0.0005)
        self._thread.start()

    def hurry(self) -> None:
        """Send the first step of a move from rest now, and not at the next tick."""
        if self._driver.starting:
            self._wake.set()

    def jitter(self) -> tuple[float, float]:
        """How late the recent ticks began, in seconds: the 99th percentile and the worst."""
        ordered = sorted(self._lateness) or [0.0]
        return ordered[int(0.99 * (len(ordered) - 1))], ordered[-1]

    def end(self) -> str:
        """Brake, hold and close the port. Returns the state that the arm is left in."""
        self._driver.stop()
        deadline = time.monotonic() + _BRAKING_SECONDS
        while self._driver.status.state == State.ENABLED and time.monotonic() < deadline:
            time.sleep(0.01)
        self._ending.set()
        self._wake.set()
        self._thread.join(_BRAKING_SECONDS)
        return self._driver.close()

    def _run(self) -> None:
        due = time.monotonic()
        while not self._ending.is_set():
            now = time.monotonic()
            if self._driver.status.state == State.ENABLED:
                self._lateness.append(now - due)
            try:
                self._driver.tick(now)
                self._after_tick()
            except Exception:  # The loop must outlive a bug, or nothing could stop or release the arm.
                traceback.print_exc()
                self._driver.stop()
            due += self._driver.period
            if due < time.monotonic():  # Missed ticks are dropped, never sent in a burst.
                due = time.monotonic() + self._driver.period / 2
            if self._wake.wait(due - time.monotonic()):
                self._wake.clear()
                due = time.monotonic()
