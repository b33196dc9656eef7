"""Where the arm is told to be from moment to moment. It knows nothing of ports or pulses."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ik_som_ros.errors import InputError, ObstacleError
from ik_som_ros.hardware.commands import Trajectory, checked
from ik_som_ros.hardware.guard import Guard
from ik_som_ros.hardware.servos import ServoMap
from ik_som_ros.motion.approach import approach, quickest_stop, straight_stop
from ik_som_ros.motion.curve import Caps, Curve
from ik_som_ros.motion.through import through

ARRIVED = math.radians(5)  # a servo that measures its angle must end this near its target
ARRIVAL_SECONDS = 1.0
LAG_SECONDS = 0.25  # on the way, it may also trail by this much of its top speed


@dataclass(frozen=True)
class Plan:
    """The part of a move that needs no present motion, so that the loop can run while it is made."""

    named: Sequence[int]
    first: list[float]
    first_time: float
    onward: Curve | None
    deadline: float


class Move:
    """One accepted command. Once ``done``, ``ok`` and ``message`` say how it ended."""

    def __init__(self, curves: Sequence[Curve], named: Sequence[int] = ()) -> None:
        self.curves, self.named = curves, named
        self.duration = sum(curve.duration for curve in curves)
        self.elapsed = 0.0
        self.done, self.ok, self.message = False, False, ""
        self.pace = 1.0  # of its own clock; below one while it regains speed after a stall
        self.interruption = ""  # why it is braking short of its target

    @property
    def progress(self) -> float:
        return min(self.elapsed / self.duration, 1.0) if self.duration else 1.0

    def at(self, time: float) -> tuple[list[float], list[float]]:
        for curve in self.curves[:-1]:
            if time < curve.duration:
                return curve.at(time)
            time -= curve.duration
        return self.curves[-1].at(time)

    def finish(self, ok: bool, message: str) -> None:
        self.ok, self.message, self.done = ok, message, True


class Mover:
    """Each new command starts from the position and velocity last sent, and replaces the one before."""

    def __init__(self, servo_map: ServoMap) -> None:
        self._map = servo_map
        self.guard: Guard | None = None
        self.move: Move | None = None
        self._running: Move | None = None  # the move itself, or the braking that ends it
        self.set_pace(1.0)
        self.place(servo_map.park.tolist())

    def set_pace(self, pace: float) -> None:
        """Run this many times faster than the servo map allows."""
        servos = self._map.servos
        self._caps = Caps(
            tuple(pace * s.max_speed for s in servos), tuple(pace**2 * s.max_acceleration for s in servos)
        )

    def place(self, position: Sequence[float], reason: str = "") -> None:
        """Be at rest here, and end any move for this reason."""
        self._finish(False, reason)
        self.position, self.velocity = list(position), [0.0] * len(position)

    def resting_place(self) -> list[float]:
        return quickest_stop(self.position, self.velocity, self._caps)

    def plan(self, trajectory: Trajectory, others: Sequence[float]) -> Plan:
        """Check a trajectory, in which the joints that it does not name stay at ``others``."""
        named = checked(trajectory, self._map)
        count = len(trajectory.times)
        columns = [named.get(place) or [angle] * count for place, angle in enumerate(others)]
        onward = None
        if count > 1:
            onward = through(np.array(columns).T, np.diff(trajectory.times), self._caps)
            self._admit(onward, onward.duration, trajectory.deadline)
        first = [column[0] for column in columns]
        return Plan(tuple(named), first, trajectory.times[0], onward, trajectory.deadline)

    def begin(self, plan: Plan) -> Move:
        """Blend into a plan. If that raises InputError, the present move goes on."""
        opening = approach(self.position, self.velocity, plan.first, self._caps, plan.first_time)
        move = Move([opening, plan.onward] if plan.onward else [opening], plan.named)
        self._admit(opening, move.duration, plan.deadline)
        self._finish(False, "pre-empted by a newer command")
        self.move = self._running = move
        return move

    def brake(self, reason: str) -> None:
        """Come to rest. The move ends, with this reason, once the arm has."""
        if self.move is None:
            return
        self.move.interruption = reason
        for stop in (straight_stop, quickest_stop):
            target = stop(self.position, self.velocity, self._caps)
            curve = approach(self.position, self.velocity, target, self._caps)
            if self._within_limits(target) and not (self.guard and self.guard.objection(curve)):
                self._running = Move([curve])
                return
        # Braking would leave the checked curve for an obstacle, and an abrupt halt does less harm.
        self.place(self.position, reason)

    def advance(self, seconds: float) -> list[float]:
        if running := self._running:
            if running.pace < 1:
                regain = min(a / v for a, v in zip(self._caps.acceleration, self._caps.speed, strict=True))
                running.pace = min(running.pace + regain * seconds, 1.0)
            running.elapsed += running.pace * seconds
            self.position, velocity = running.at(running.elapsed)
            self.velocity = [running.pace * speed for speed in velocity]
        return self.position

    def stall(self) -> None:
        """The arm has stood still for want of updates, so whatever comes next sets off from rest."""
        if self._running:
            self._running.pace, self.velocity = 0.0, [0.0] * len(self.velocity)

    def settle(self, actual: Sequence[float]) -> None:
        """End the move if its last position has been sent and the arm, at ``actual``, has followed."""
        move, running = self.move, self._running
        if move is None or running is None or running.elapsed < running.duration:
            return
        behind = any(abs(actual[place] - self.position[place]) > ARRIVED for place in move.named)
        if move.interruption or not behind:
            self._finish(not move.interruption, move.interruption or "arrived")

    def give_way(self, actual: Sequence[float]) -> bool:
        """Brake if a joint, measured at ``actual``, is not following. True if that cuts the move short."""
        move, running = self.move, self._running
        if move is None or running is None:
            return False
        overdue = running.elapsed > running.duration + ARRIVAL_SECONDS
        lag = 0.0 if overdue else LAG_SECONDS
        gaps = {place: abs(actual[place] - self.position[place]) for place in move.named}
        blocked = [place for place, gap in gaps.items() if gap > ARRIVED + lag * self._caps.speed[place]]
        if not blocked:
            return False
        self.position, self.velocity = list(self.position), list(self.velocity)
        for place in blocked:
            # Left where it is, the command would strain the servo, and fling the joint once it came free.
            servo, here = self._map.servos[place], self.position[place]
            eased = actual[place] + math.copysign(ARRIVED, here - actual[place])
            self.position[place] = min(max(eased, min(servo.lower, here)), max(servo.upper, here))
            self.velocity[place] = 0.0
        name, gap = self._map.joint_names[blocked[0]], math.degrees(gaps[blocked[0]])
        how = f"ended {gap:.0f}° short" if overdue else f"fell {gap:.0f}° behind, so the driver stopped"
        self.brake(f"{name} {how}; is it blocked?")
        return not overdue

    def _finish(self, ok: bool, message: str) -> None:
        if self.move:
            self.move.finish(ok, message)
        self.move = self._running = None

    def _admit(self, curve: Curve, duration: float, deadline: float) -> None:
        if duration > deadline:
            raise InputError(f"within the speed caps the move takes {duration:.2f} s, over {deadline:g} s")
        if self.guard and (objection := self.guard.objection(curve)):
            raise ObstacleError(f"the move would pass through an obstacle: {objection}")

    def _within_limits(self, target: Sequence[float]) -> bool:
        return all(
            min(servo.lower, here) - 1e-9 <= angle <= max(servo.upper, here) + 1e-9
            for servo, here, angle in zip(self._map.servos, self.position, target, strict=True)
        )
