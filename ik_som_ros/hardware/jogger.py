"""Nudging one servo by hand, before anything is known about it."""

from __future__ import annotations

from ik_som_ros.errors import HardwareError
from ik_som_ros.hardware.controllers.interface import Controller
from ik_som_ros.hardware.wirings import Wiring

STEP = 6  # the most that a pulse changes in one tick: about half a degree
LEAD = 30  # how far keys may run ahead of the servo, so that it stops when a held key is let go


class Jogger:
    """Sends nothing until ``energise``. While it is off, nudging only chooses the first pulse."""

    def __init__(self, controller: Controller, channel: int, wiring: Wiring, first_pulse: int) -> None:
        self._controller, self._channel, self._wiring = controller, channel, wiring
        self.driving = False
        self.known = False  # whether ``position`` is where the servo really is
        self.wrapped = False  # whether a measured position has crossed the encoder's seam
        self.position = self._pulse = self._target = first_pulse
        self.tick()

    @property
    def settled(self) -> bool:
        return self._pulse == self._target

    def energise(self) -> None:
        if self.driving:
            return
        reading = self._controller.read()
        if reading.trouble:
            raise HardwareError(reading.trouble)
        self._pulse = self._target = reading.known.get(self._channel, self._target)
        limits = {self._channel: (self._wiring.lowest, self._wiring.highest)}
        if self._bounded(self._pulse) != self._pulse:
            raise HardwareError(f"the servo is at {self._pulse}, outside the range that can be driven")
        self._controller.start({self._channel: self._pulse}, limits)
        self.driving, self.known, self.position = True, True, self._pulse

    def nudge(self, amount: int) -> None:
        if self.driving:
            self._target = self._bounded(
                min(max(self._target + amount, self._pulse - LEAD), self._pulse + LEAD)
            )
        elif not self.known:
            self.position = self._pulse = self._target = self._bounded(self._target + amount)

    def limp(self) -> None:
        self.driving, self.known, self._target = False, False, self._pulse
        self._controller.limp()

    def release(self) -> None:
        """Leave the servo holding."""
        if self.driving:
            self.driving = False
            self._controller.hold()

    def tick(self) -> None:
        try:
            position = self._step() if self.driving else self._controller.read().known.get(self._channel)
        except HardwareError:
            self.driving, self.known, self._target = False, False, self._pulse
            raise
        if position is not None:
            self.wrapped |= self.known and abs(position - self.position) > self._wiring.highest * 0.75
            self.position = position
        self.known = position is not None
        if not self.driving:
            self._pulse = self._target = self.position

    def _step(self) -> int:
        measured = self._controller.confirm()
        self._pulse += min(max(self._target - self._pulse, -STEP), STEP)
        self._controller.send({self._channel: self._pulse})
        return measured.get(self._channel, self._pulse)

    def _bounded(self, pulse: int) -> int:
        return min(max(pulse, self._wiring.lowest), self._wiring.highest)
