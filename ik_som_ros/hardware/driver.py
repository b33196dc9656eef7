"""The servo driver's states, and what is allowed in each. Every method may be called from any thread."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import IntEnum

from ik_som_ros.errors import HardwareError, InputError
from ik_som_ros.hardware import takeover
from ik_som_ros.hardware.commands import Trajectory
from ik_som_ros.hardware.controllers.interface import Controller
from ik_som_ros.hardware.link import BRIEF, PATIENT, Unplugged
from ik_som_ros.hardware.mover import Move, Mover
from ik_som_ros.hardware.servos import ServoMap

WIRE_LOAD = 0.85  # the share of a period that one update may spend on the wire
LONGEST_STEP = 1.5  # periods: after a stall the move goes on from where it was, and does not catch up
STALL_SECONDS = 0.15  # an update this late finds the arm at rest
RETRY_SECONDS = 0.5
POLL_SECONDS = 0.1


class State(IntEnum):
    DISCONNECTED = 0
    DISABLED = 1
    ENABLED = 2
    FAULT = 3


@dataclass(frozen=True)
class Status:
    """``angles`` is None unless the arm is really held at them, or they are measured."""

    state: State
    message: str
    angles: list[float] | None = None
    moving: bool = False
    commanded: list[float] | None = None


class Driver:
    """``tick`` does all the regular work; the rest are requests, which raise IkSomError when refused."""

    def __init__(
        self,
        servo_map: ServoMap,
        connect: Callable[[], tuple[Controller, str]],
        rate: float = 50.0,
        simulation_speed: float = 1.0,
    ) -> None:
        self.servo_map, self.mover = servo_map, Mover(servo_map)
        self.status = Status(State.DISCONNECTED, "connecting")
        self.period = self._shortest_period = 1 / rate
        self.hardware, self.simulated = "", False
        self._connect, self._simulation_speed = connect, simulation_speed
        self._controller: Controller | None = None
        self._lock = threading.RLock()
        self._past_errors = 0
        self._cause = ""  # of the present fault
        self._stopping = False
        self._turns = itertools.count(1)  # Planning is slow and unlocked, so requests are put in order.
        self._obeyed = 0  # the latest turn that has taken effect
        self._last_step: float | None = None  # when the arm last moved; None after a tick at rest
        self._next_look = 0.0

    @property
    def link_errors(self) -> int:
        controller = self._controller
        return self._past_errors + (controller.link.errors if controller else 0)

    @property
    def starting(self) -> bool:
        """Whether a move from rest waits for its first tick, which may then come early."""
        return self.mover.move is not None and self._last_step is None

    def tick(self, now: float) -> None:
        """Send the next position, or look at a controller that is not being driven. ``now`` is monotonic."""
        if self._controller is None:
            if now >= self._next_look:
                self._next_look = now + RETRY_SECONDS
                self._reconnect()
            return
        with self._lock, suppress(HardwareError):
            if self.status.state == State.ENABLED:
                self._drive()
            elif now >= self._next_look:
                self._next_look = now + (RETRY_SECONDS if self._cause else POLL_SECONDS)
                self._look()

    def enable(self, at_park: bool = False) -> str:
        """Take over the arm where it is. ``at_park`` is the user's word that limp joints are at park."""
        with self._lock:
            self._stopping = False
            if self.status.state != State.ENABLED:
                with self._using() as controller:
                    reading = controller.read()
                angles = takeover.starting_angles(reading, self.servo_map, at_park)
                pulses = takeover.pulses_of(angles, self.servo_map)
                with self._using() as controller:
                    controller.start(pulses, takeover.pulse_limits(pulses, self.servo_map))
                self.mover.place(angles)
                self._cause, self._last_step, self._obeyed = "", None, next(self._turns)
                self.status = Status(State.ENABLED, "enabled", angles)
            return self.status.message

    def move(self, trajectory: Trajectory) -> Move:
        """Check all of a trajectory, then blend into it."""
        with self._lock:
            self._require_enabled()
            others, turn = self.mover.resting_place(), next(self._turns)
        plan = self.mover.plan(trajectory, others)
        with self._lock:
            self._require_enabled()
            if turn < self._obeyed:
                raise InputError("pre-empted before it began")
            move, self._obeyed = self.mover.begin(plan), turn
            return move

    def cancel(self, move: Move | None = None) -> None:
        """Brake and hold, if that move is still the one under way. New commands stay welcome."""
        with self._lock:
            if move is None:
                self._obeyed = next(self._turns)
            if move in (None, self.mover.move):
                self.mover.brake("cancelled")

    def stop(self) -> str:
        """Brake, hold, and refuse commands until enabled again, so that no stream of them undoes the stop."""
        with self._lock:
            if self.status.state != State.ENABLED:
                return f"not moving: {self.status.message}"
            self._stopping, self._obeyed = True, next(self._turns)
            self.mover.brake("stopped")
            return "stopping; the arm holds, and takes no move until enabled again"

    def limp(self) -> str:
        """Stop driving the servos. The arm falls."""
        with self._lock:
            with self._using() as controller:
                controller.limp()
            self.mover.place(self.mover.position, "the arm was made limp")
            self._cause = ""
            with suppress(HardwareError):  # An overheated servo is limp all the same.
                self._look()
            return self.status.message

    def close(self) -> str:
        """Let go of the port, leaving the pulses as they are, and say in what state that leaves the arm."""
        with self._lock:
            if self.status.state == State.ENABLED:
                with suppress(HardwareError):
                    self._disable()
            state = self.status.message.split(";")[0]
            self._drop_controller()
            self.status = Status(State.DISCONNECTED, f"the driver has ended, leaving this state: {state}")
            return self.status.message

    def _require_enabled(self) -> None:
        if self.status.state != State.ENABLED:
            raise HardwareError(f"the driver is not enabled: {self.status.message}")
        if self._stopping:
            raise HardwareError("the driver was stopped; call enable")

    def _drive(self) -> None:
        with self._using() as controller:
            link, commanded = controller.link, self.mover.position
            errors = link.errors
            measured = takeover.angles_of(controller.confirm(), self.servo_map)
            if link.errors == errors:
                if measured and self.mover.give_way(measured):
                    self._stopping = True
                commanded = self.mover.advance(self._step(link.wire.now()))
                controller.send(takeover.pulses_of(commanded, self.servo_map))
            if link.errors > errors and self.mover.move:  # A step that arrived late starts the clock anew.
                self._step(link.wire.now())
        angles = measured or commanded
        self.mover.settle(angles)
        self.status = Status(State.ENABLED, "enabled", angles, self.mover.move is not None, commanded)
        if self._stopping and not self.status.moving:
            self._disable()

    def _step(self, now: float) -> float:
        """How many seconds of the move this update covers."""
        last, self._last_step = self._last_step, now if self.mover.move else None
        seconds = self.period if last is None else max(now - last, 0.0)
        if seconds > self.period + STALL_SECONDS:
            self.mover.stall()
            return self.period
        return min(seconds, LONGEST_STEP * self.period)

    def _disable(self) -> None:
        self.mover.place(self.mover.position, "stopped")
        with self._using() as controller:
            controller.hold()
        self._look()

    def _look(self) -> None:
        with self._using() as controller:
            # A controller that has failed may stay silent, and requests must not queue behind its retries.
            controller.link.waits = BRIEF if self._cause else PATIENT
            try:
                reading = controller.read()
            finally:
                controller.link.waits = PATIENT
            if reading.trouble:
                raise HardwareError(reading.trouble)
        posture = takeover.advice(reading, self.servo_map)
        if self._cause:
            self.status = Status(State.FAULT, f"{self._cause.rstrip('.')}. Now connected, and {posture}")
        else:
            angles = takeover.angles_of(reading.measured or reading.held, self.servo_map)
            self.status = Status(State.DISABLED, posture, angles)

    @contextmanager
    def _using(self) -> Iterator[Controller]:
        """Any failure of the controller is a fault."""
        if self._controller is None:
            raise HardwareError(f"no controller is connected: {self.status.message}")
        try:
            yield self._controller
        except HardwareError as error:
            if isinstance(error, Unplugged):
                self._drop_controller()
            self._cause = self._cause or str(error)
            self.mover.place(self.mover.position, self._cause)
            self._fail(error)
            raise

    def _fail(self, error: HardwareError) -> None:
        if not self._cause:
            self.status = Status(State.DISCONNECTED, str(error))
        elif self._cause == str(error):
            self.status = Status(State.FAULT, self._cause)
        else:
            self.status = Status(State.FAULT, f"{self._cause.rstrip('.')}. Now: {error}")

    def _reconnect(self) -> None:
        try:
            controller, hardware = self._connect()  # Slow, so it runs outside the lock.
        except HardwareError as error:
            self._fail(error)
            return
        with self._lock, suppress(HardwareError):
            self._controller, self.hardware = controller, hardware
            self.simulated = controller.link.wire.simulated
            self.mover.set_pace(self._simulation_speed if self.simulated else 1.0)
            on_the_wire = controller.link.seconds_for(controller.update_bytes)
            self.period = max(self._shortest_period, on_the_wire / WIRE_LOAD)
            self._look()

    def _drop_controller(self) -> None:
        if controller := self._controller:
            self._controller = None
            self._past_errors += controller.link.errors
            controller.link.wire.close()
