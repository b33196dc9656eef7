"""The kinds of controller that a servo map may name, and what each accepts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Wiring:
    unit: str  # the pulse's key in a servo map
    lowest: int
    highest: int
    channels: range
    baud: int
    read_step: int = 1  # pulses read back as multiples of this

    @property
    def measures(self) -> bool:
        return self.unit == "count"


WIRINGS = {
    "arduino": Wiring("pulse_us", 400, 2600, range(16), 115200),
    "maestro": Wiring("pulse_us", 400, 2600, range(24), 115200),
    "ssc32": Wiring("pulse_us", 500, 2500, range(32), 9600, read_step=10),
    "feetech": Wiring("count", 0, 4095, range(1, 254), 1_000_000),
}
