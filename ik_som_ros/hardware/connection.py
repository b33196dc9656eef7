"""From a port's name to a controller that has answered."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ik_som_ros.errors import HardwareError
from ik_som_ros.hardware import ports
from ik_som_ros.hardware.controllers.arduino import Arduino
from ik_som_ros.hardware.controllers.feetech import Feetech
from ik_som_ros.hardware.controllers.interface import Controller
from ik_som_ros.hardware.controllers.maestro import Maestro
from ik_som_ros.hardware.controllers.ssc32 import Ssc32
from ik_som_ros.hardware.link import Link, SerialWire, Wire

CONTROLLERS: dict[str, type[Controller]] = {
    "arduino": Arduino,
    "maestro": Maestro,
    "ssc32": Ssc32,
    "feetech": Feetech,
}


def greet(wire: Wire, kind: str, channels: Sequence[int]) -> tuple[Controller, str]:
    """Shake hands, moving nothing. Gives the controller and its description, or closes the wire."""
    controller = CONTROLLERS[kind](Link(wire), channels)
    try:
        description = controller.greet()
    except BaseException:
        wire.close()
        raise
    controller.link.errors = 0  # A board that was still starting is no fault of the link.
    return controller, f"{description} ({'simulated, ' if wire.simulated else ''}on {wire.name})"


class Connector:
    """Connects to one device again and again, even if it comes back under another name."""

    def __init__(
        self, port: str, kind: str, baud: int, channels: Sequence[int], stable_names: Path = ports.BY_ID
    ) -> None:
        self._port = str(Path(port).expanduser())
        self._kind, self._baud, self._channels, self._stable_names = kind, baud, channels, stable_names

    def __call__(self) -> tuple[Controller, str]:
        if self._kind != "maestro" and ports.is_maestro(self._port):
            # Another protocol's bytes are an error to a Maestro, and an error drops the arm.
            raise HardwareError(
                f"{self._port} is a Pololu Maestro; set `controller: maestro` in the servo map"
            )
        connected = greet(SerialWire(self._port, self._baud), self._kind, self._channels)
        self._port = ports.stable_name(self._port, self._stable_names)
        return connected
