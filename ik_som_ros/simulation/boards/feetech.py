"""A bus of Feetech STS3215 servos, as registers."""

from __future__ import annotations

from collections.abc import Mapping

from ik_som_ros.hardware.controllers.feetech import (
    EVERY_SERVO,
    GOAL,
    SYNC_READ,
    SYNC_WRITE,
    TORQUE,
    packet,
    signed,
)
from ik_som_ros.simulation.boards.interface import Board

PING, READ, WRITE = 1, 2, 3
POSITION = 56


class FeetechBus(Board):
    """A servo's goal is 0 after power-up, so torque without a goal throws it across its range."""

    def __init__(self, positions: Mapping[int, float]) -> None:
        self.registers = {servo: bytearray(256) for servo in positions}
        self.errors = dict.fromkeys(positions, 0)
        self.reset(0.0)
        self.sense(positions)

    def reset(self, now: float) -> None:
        for registers in self.registers.values():
            registers[TORQUE : GOAL + 2] = bytes(4)
        self.pulses, self._bytes = {}, b""

    def sense(self, shafts: Mapping[int, float]) -> None:
        for servo in self.registers.keys() & shafts.keys():
            word = abs(round(shafts[servo])) | (0x8000 if shafts[servo] < 0 else 0)
            self.registers[servo][POSITION : POSITION + 2] = word.to_bytes(2, "little")

    def exchange(self, data: bytes, now: float) -> bytes:
        if not data:  # A pause ends a packet that lost some bytes.
            self._bytes = b""
        self._bytes += data
        said = b""
        while len(self._bytes) >= 6:
            whole = self._bytes[: self._bytes[3] + 4]
            if whole.startswith(b"\xff\xff") and whole[2] != 0xFF and len(whole) < whole[3] + 4:
                break
            sound = len(whole) >= 6 and whole == packet(whole[2], whole[4], whole[5:-1])
            if sound:
                said += self._obey(whole[2], whole[4], whole[5:-1])
            self._bytes = self._bytes[len(whole) if sound else 1 :]
        return said

    def _obey(self, servo: int, instruction: int, data: bytes) -> bytes:
        if servo == EVERY_SERVO and instruction == SYNC_READ:
            return b"".join(self._obey(each, READ, data[:2]) for each in data[2:] if each != EVERY_SERVO)
        if servo == EVERY_SERVO and instruction == SYNC_WRITE and len(data) >= 2:
            for at in range(2, len(data), data[1] + 1):
                self._obey(data[at], WRITE, data[:1] + data[at + 1 : at + 1 + data[1]])
        if servo not in self.registers or instruction not in (PING, READ, WRITE):
            return b""
        if instruction == WRITE and data:
            self._write(servo, data[0], data[1:])
        wanted = (
            self.registers[servo][data[0] :][: min(data[1], 250)] if instruction == READ and data[1:] else b""
        )
        return packet(servo, self.errors[servo], bytes(wanted))

    def _write(self, servo: int, address: int, values: bytes) -> None:
        registers = self.registers[servo]
        registers[address : address + len(values)] = values
        if registers[TORQUE]:
            self.pulses[servo] = signed(int.from_bytes(registers[GOAL : GOAL + 2], "little"))
        else:
            self.pulses.pop(servo, None)
