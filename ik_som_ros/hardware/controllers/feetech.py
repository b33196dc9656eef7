"""Feetech STS bus servos, as in the SO-100 and SO-101. A channel is a servo's id."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ik_som_ros.errors import HardwareError
from ik_som_ros.hardware.controllers.interface import POWER_ADVICE, Controller, Limits, Pulses, Reading
from ik_som_ros.hardware.link import BRIEF, Link, Silence

EVERY_SERVO = 0xFE
SYNC_READ, SYNC_WRITE = 0x82, 0x83
MODE, TORQUE, GOAL = 33, 40, 42
STATE = struct.Struct("<BxH12xH")  # registers 40 to 57: torque, goal and position
ERRORS = {1: "wrong voltage", 2: "a failed angle sensor", 4: "overheating", 8: "over-current", 32: "overload"}
_DROOP = 57  # counts, 5°: a servo further than this from its goal is not holding it


def packet(servo: int, instruction: int, parameters: bytes = b"") -> bytes:
    body = bytes((servo, len(parameters) + 2, instruction)) + parameters
    return b"\xff\xff" + body + bytes((~sum(body) & 0xFF,))


def sync_write(address: int, values: Mapping[int, int], size: int) -> bytes:
    data = b"".join(bytes((servo,)) + value.to_bytes(size, "little") for servo, value in values.items())
    return packet(EVERY_SERVO, SYNC_WRITE, bytes((address, size)) + data)


def sync_read(address: int, size: int, servos: Sequence[int]) -> bytes:
    return packet(EVERY_SERVO, SYNC_READ, bytes((address, size, *servos)))


def replies(data: bytes, size: int) -> Iterator[tuple[int, int, bytes]]:
    """The id, error bits and registers of each sound reply that carries ``size`` bytes."""
    at = data.find(b"\xff\xff")
    while 0 <= at <= len(data) - size - 6:
        whole = data[at : at + size + 6]
        sound = whole == packet(whole[2], whole[4], whole[5:-1])
        if sound:
            yield whole[2], whole[4], whole[5:-1]
        at = data.find(b"\xff\xff", at + (len(whole) if sound else 1))


def signed(word: int) -> int:
    """Negative numbers are a sign bit and a magnitude."""
    return -(word & 0x7FFF) if word & 0x8000 else word


@dataclass(frozen=True)
class _State:
    goals: Pulses  # of the servos whose torque is on
    positions: Pulses
    trouble: str


class Feetech(Controller):
    def __init__(self, link: Link, channels: Sequence[int]) -> None:
        super().__init__(link, channels)
        self._sent: Pulses = {}
        self._positions: Pulses = {}

    @property
    def update_bytes(self) -> int:
        return 16 + (10 + STATE.size) * len(self.channels)

    def greet(self) -> str:
        for servo, (_, mode) in self._registers(MODE, 1).items():
            if mode != b"\0":
                raise HardwareError(
                    f"servo {servo} is in mode {mode[0]}, as for a wheel; set register 33 to 0"
                )
        return f"Feetech STS servos {', '.join(map(str, self.channels))}"

    def read(self) -> Reading:
        state = self._state()
        held = {s: goal for s, goal in state.goals.items() if abs(goal - state.positions[s]) <= _DROOP}
        return Reading(held, state.positions, state.trouble)

    def start(self, pulses: Pulses, limits: Limits) -> None:
        def goals_differ() -> str:
            goals = {s: int.from_bytes(goal, "little") for s, (_, goal) in self._registers(GOAL, 2).items()}
            return "" if pulses.items() <= goals.items() else "a servo did not take its goal"

        def torque_off() -> str:
            return (
                "" if pulses.keys() <= self._state().goals.keys() else "a servo did not switch its torque on"
            )

        # Torque before the goal is known to be in place would throw the servo to the goal that it last had.
        self._write(pulses)
        self._insist(goals_differ, lambda: self._write(pulses))
        self._torque(pulses, 1)
        self._insist(torque_off, lambda: self._torque(pulses, 1))

    def confirm(self) -> Pulses:
        self._insist(self._complaint, lambda: self._write(self._sent))
        return self._positions

    def send(self, pulses: Pulses) -> None:
        if pulses != self._sent:
            self._write(pulses)

    def limp(self) -> None:
        def complaint() -> str:
            return "a servo did not switch its torque off" if self._state().goals else ""

        self._torque(self.channels, 0)
        self._insist(complaint, lambda: self._torque(self.channels, 0))

    def _write(self, pulses: Pulses) -> None:
        self.link.wire.write(sync_write(GOAL, pulses, 2))
        self._sent = dict(pulses)

    def _torque(self, servos: Sequence[int] | Pulses, on: int) -> None:
        self.link.wire.write(sync_write(TORQUE, dict.fromkeys(servos, on), 1))

    def _complaint(self) -> str:
        state = self._state()
        self._positions = state.positions
        if state.trouble:
            raise HardwareError(state.trouble)
        if dropped := [servo for servo in self._sent if servo not in state.goals]:
            raise HardwareError(f"servo {dropped[0]} let go: it may have lost power. {POWER_ADVICE}")
        wrong = [servo for servo, goal in self._sent.items() if state.goals[servo] != goal]
        return f"servo {wrong[0]} does not take its goal; check its own angle limits" if wrong else ""

    def _state(self) -> _State:
        goals, positions, troubles = {}, {}, []
        for servo, (bits, registers) in self._registers(TORQUE, STATE.size).items():
            torque, goal, position = STATE.unpack(registers)
            positions[servo] = signed(position)
            if torque:
                goals[servo] = signed(goal)
            troubles += [f"servo {servo} reports {name}" for bit, name in ERRORS.items() if bits & bit]
        return _State(goals, positions, "; ".join(troubles))

    def _registers(self, address: int, size: int) -> dict[int, tuple[int, bytes]]:
        """The same registers of every servo, with its error bits."""
        try:
            return self._ask(address, size, self.channels)
        except Silence as error:
            raise Silence(
                f"{self._who_is_silent()} on {self.link.wire.name} at {self.link.wire.baud} baud. Check the "
                "servos' power and cables, and the ids in the servo map."
            ) from error

    def _who_is_silent(self) -> str:
        for servo in self.channels:
            try:
                self._ask(MODE, 1, (servo,), BRIEF)
            except Silence:
                return f"servo {servo} does not answer"
        return "the servos answer only now and then"

    def _ask(
        self, address: int, size: int, servos: Sequence[int], waits: tuple[float, ...] | None = None
    ) -> dict[int, tuple[int, bytes]]:
        def from_all(data: bytes) -> dict[int, tuple[int, bytes]] | None:
            found = {
                servo: (bits, registers) for servo, bits, registers in replies(data, size) if servo in servos
            }
            return found if len(found) == len(servos) else None

        return self.link.ask(sync_read(address, size, servos), (size + 6) * len(servos), from_all, waits)
