"""The thread that ticks a driver, on the monotonic clock whatever ROS time does."""

from __future__ import annotations

import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable

from ik_som_ros.hardware.driver import WIRE_LOAD, Driver, State
from ik_som_ros.hardware.priority import take_realtime_priority

_REMEMBERED_TICKS = 500
_BRAKING_SECONDS = 5.0


class ControlLoop:
    """Calls ``after_tick`` from its own thread after each tick."""

    def __init__(self, driver: Driver, after_tick: Callable[[], None], realtime: bool = False) -> None:
        self._driver, self._after_tick = driver, after_tick
        self.realtime = realtime  # asked for, and once running, granted
        self._lateness: deque[float] = deque(maxlen=_REMEMBERED_TICKS)
        self._schedule, self._due, self._ending = threading.Condition(), time.monotonic(), False
        self._thread = threading.Thread(target=self._run, name="control loop", daemon=True)

    def start(self) -> None:
        # By default a thread that is planning a long move keeps the interpreter for 5 ms at a time.
        sys.setswitchinterval(0.0005)
        self._thread.start()

    def hurry(self, received: float) -> None:
        """Put a command on the wire within a period of its arrival, and at once if it starts from rest."""
        allowance = 0.0 if self._driver.starting else WIRE_LOAD * self._driver.period
        latest = max(received + allowance, time.monotonic())
        with self._schedule:
            if latest < self._due:
                self._due = latest
                self._schedule.notify()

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
        self._ending = True
        self._thread.join(_BRAKING_SECONDS)
        return self._driver.close()

    def _run(self) -> None:
        self.realtime = self.realtime and take_realtime_priority()
        driving = False
        while not self._ending:
            now, late = self._wait()
            if driving:
                self._lateness.append(late)
            driving = self._driver.status.state == State.ENABLED
            try:
                self._driver.tick(now)
                self._after_tick()
            except Exception:  # The loop must outlive a bug, or nothing could stop or release the arm.
                traceback.print_exc()
                self._driver.stop()

    def _wait(self) -> tuple[float, float]:
        """Sleep until the next tick is due. Gives the time, and how late that is."""
        with self._schedule:
            due, now = self._due, time.monotonic()
            if due < now - self._driver.period / 2:  # Missed ticks are dropped, never sent in a burst.
                self._due = now + self._driver.period / 2
            while (now := time.monotonic()) < self._due:
                self._schedule.wait(self._due - now)
            late = now - min(due, self._due)
            self._due += self._driver.period
        return now, late
