"""Finding and opening serial ports without resetting the board behind them."""

from __future__ import annotations

import errno
import fcntl
import os
import struct
import termios
from contextlib import suppress
from pathlib import Path

import serial
from serial.tools import list_ports

from ik_som_ros.errors import HardwareError
from ik_som_ros.files import cache_folder

BY_ID = Path("/dev/serial/by-id")
PLUG_ADVICE = (
    f"Plug the controller in with a cable that carries data, and look in {BY_ID}. "
    "If the port appears and then vanishes, remove brltty."
)
POLOLU_VENDOR = 0x1FFB
#: The window size that our simulator gives its pseudo-terminal. No serial adapter reports one.
SIMULATOR_MARK = struct.pack("4H", 0x696B, 0x736F, 0x6D73, 0x696D)
#: All that a vanishing device raises. pyserial's own exception is an OSError; this one of termios is not.
PORT_ERRORS = (OSError, termios.error)


def simulated_port() -> Path:
    """Where the simulator offers its port unless told otherwise: one for each ROS domain."""
    return cache_folder() / f"simulated-port-{os.environ.get('ROS_DOMAIN_ID') or 0}"


def open_port(path: str, baud: int) -> serial.Serial:
    """Open a port for this process alone. Raises HardwareError with the cause and the cure."""
    if others := holders(path):
        raise HardwareError(_held(path, ", ".join(others)))
    try:
        port = serial.Serial(path, baud, timeout=0, write_timeout=1.0, exclusive=True)
    except (*PORT_ERRORS, ValueError) as error:
        raise HardwareError(explain(path, error)) from error
    try:
        # With HUPCL, closing lowers DTR, and the next opening raises it, which resets an Arduino.
        settings = termios.tcgetattr(port.fileno())
        settings[2] &= ~termios.HUPCL
        termios.tcsetattr(port.fileno(), termios.TCSANOW, settings)
    except PORT_ERRORS as error:
        port.close()
        raise HardwareError(explain(path, error)) from error
    with suppress(ValueError):  # An FTDI adapter otherwise keeps each reply for 16 ms.
        port.set_low_latency_mode(True)
    return port


def explain(path: str, error: Exception) -> str:
    """Why a port did not open, and what to do."""
    number = getattr(error, "errno", None)
    if number == errno.ENOENT and path == str(simulated_port()):
        return "waiting for the simulated arm. For a real one, give the parameter `port`."
    if number == errno.ENOENT:
        return f"{path} does not exist. {PLUG_ADVICE}"
    if number in (errno.EACCES, errno.EPERM):
        return f"no permission to open {path}. Run `sudo usermod -aG dialout $USER`, then log out and in."
    if number in (errno.EBUSY, errno.EAGAIN):
        return _held(path, "another program")
    return f"{path} is not a working serial port ({error}). Choose one from {BY_ID}."


def _held(path: str, holder: str) -> str:
    return (
        f"{path} is held by {holder}. Close it first: it may be a second driver, a serial monitor, "
        "ModemManager or brltty."
    )


def holders(path: str) -> list[str]:
    """The visible processes that have a device open, but for those at the far end of a pseudo-terminal."""
    device = os.path.realpath(path)
    if not device.startswith(("/dev/tty", "/dev/pts/", "/dev/rfcomm")):
        return []
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            files = _open_files(process)
            if device in files and not (
                device.startswith("/dev/pts/") and files & {"/dev/ptmx", "/dev/pts/ptmx"}
            ):
                found.append(f"{(process / 'comm').read_text().strip()} (process {process.name})")
    return found


def _open_files(process: Path) -> set[str]:
    files = set()
    for descriptor in (process / "fd").iterdir():
        with suppress(OSError):
            files.add(str(descriptor.readlink()))
    return files


def is_simulated(port: serial.Serial) -> bool:
    """Whether this open port is our simulator's."""
    try:
        return fcntl.ioctl(port.fileno(), termios.TIOCGWINSZ, bytes(8)) == SIMULATOR_MARK
    except OSError:
        return False


def stable_name(path: str, folder: Path = BY_ID) -> str:
    """The name that stays with this device when it is plugged in again, or ``path`` if it has none."""
    device = os.path.realpath(path)
    return next((str(link) for link in sorted(folder.glob("*")) if os.path.realpath(link) == device), path)


def usb_ports() -> dict[str, str]:
    """Each USB serial port by its stable name, with its description."""
    return {stable_name(port.device): port.description for port in sorted(list_ports.comports()) if port.vid}


def is_maestro(path: str) -> bool:
    device = os.path.realpath(path)
    return any(port.device == device and port.vid == POLOLU_VENDOR for port in list_ports.comports())
