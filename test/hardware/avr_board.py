"""The compiled sketch under simavr, as a simulated board.

`./run python test/hardware/avr_board.py /tmp/arm` offers it on a port, for trying the tools on real firmware.
"""

import ctypes
import hashlib
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from ik_som_ros.files import cache_folder, shipped
from ik_som_ros.simulation.boards.interface import Board
from ik_som_ros.simulation.virtual_port import VirtualPort

SKETCH = shipped("firmware/ik_som_servos")
HOST = Path(__file__).with_name("avr_host.c")
INSTALL = "apt install simavr libsimavr-dev libelf-dev gcc-avr avr-libc arduino-core-avr arduino-builder"
AVAILABLE = all(map(shutil.which, ("arduino-builder", "avr-gcc"))) and Path("/usr/include/simavr").is_dir()
# The board's name, its processor, the port and bit of pins 2 to 9, and USE_PCA9685.
BUILDS = {
    "uno": ("uno", "atmega328p", "D2D3D4D5D6D7B0B1", 0),
    "nano": ("nano:cpu=atmega328", "atmega328p", "D2D3D4D5D6D7B0B1", 0),
    "mega": ("mega:cpu=atmega2560", "atmega2560", "E4E5G5E3H3H4H5H6", 0),
    "pca9685": ("uno", "atmega328p", "D2D3D4D5D6D7B0B1", 1),
}
ROOM = 1 << 16
UART_QUEUE, BYTE_SECONDS = 64, 0.0002  # of simavr's UART
FRAME_US = 22_000


def built(name, sources, command, product):
    """Run `command(folder)` unless the cache holds what it makes of these very sources."""
    digest = hashlib.sha256(repr(command("")).encode() + b"".join(path.read_bytes() for path in sources))
    cached = cache_folder() / "firmware" / f"{name}-{digest.hexdigest()[:16]}"
    if not cached.exists():
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cached.parent) as folder:
            done = subprocess.run(command(folder), capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            Path(folder, product).replace(cached)
    return cached


def firmware(build):
    board, _, _, pca = BUILDS[build]
    options = [
        *("-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"),
        *("-tools", "/usr/bin", "-fqbn", f"arduino:avr:{board}"),
        # Debian's core does not compile without the first definition.
        f"-prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__ -DUSE_PCA9685={pca}",
    ]
    return built(
        build,
        sorted(SKETCH.iterdir()),
        lambda folder: ["arduino-builder", *options, "-build-path", folder, SKETCH / "ik_som_servos.ino"],
        "ik_som_servos.ino.elf",
    )


def host_library():
    def command(folder):
        return ["cc", "-O2", "-shared", "-fPIC", HOST, "-o", f"{folder}/host.so", "-lsimavr", "-lelf"]

    library = ctypes.CDLL(built("host", [HOST], command, "host.so"))
    library.host_new.restype = ctypes.c_void_p
    library.host_now.restype = ctypes.c_double
    return library


class AvrBoard(Board):
    """Simulated time follows `now`, by at most `longest_run` a call, so a busy machine only slows it."""

    resets_on_opening = True

    def __init__(self, build="uno", longest_run=0.02):
        _, mcu, pins, self._uses_pca = BUILDS[build]
        self._c, self._longest_run = host_library(), longest_run
        self._host = ctypes.c_void_p(self._c.host_new(bytes(firmware(build)), mcu.encode(), pins.encode()))
        self._bytes, self._edges = ctypes.create_string_buffer(ROOM), np.zeros((ROOM, 3))
        self.log = []  # (channel, start, width) of every pulse on the pins, in simulated µs
        self.simulated_us = self._since_reset = 0
        self._now = self._boots_at = 0.0

    def reset(self, now):
        self._c.host_reset(self._host)
        self._now = self._boots_at = now + 0.3  # The bootloader's wait.
        self._since_reset = len(self.log)

    def power_pca(self, present):
        self._c.host_power_pca(self._host, present)

    def exchange(self, data, now):
        if now < self._boots_at:
            return b""
        self._run(b"", min(max(now - self._now, 0.002), self._longest_run))
        self._now = now
        said = self._take()
        if data:
            waiting = self._run(data, 0.0)
            while waiting:
                waiting = self._run(b"", 0.002)
            self._run(b"", min(len(data), UART_QUEUE) * BYTE_SECONDS)
            said, quiet = said + self._take(), 0
            while quiet < (1 if said.endswith(b"\n") else 6):  # Until it has answered, or plainly will not.
                self._run(b"", 0.002)
                fresh = self._take()
                said, quiet = said + fresh, 0 if fresh else quiet + 1
        return said

    @property
    def pulses(self):
        if self._uses_pca:
            return self._pca_pulses()
        recent = self.log[max(self._since_reset, len(self.log) - 8) :]
        return {int(c): width for c, start, width in recent if start + width > self.simulated_us - FRAME_US}

    def _pca_pulses(self):
        self._c.host_read_pca(self._host, self._bytes)
        registers = self._bytes[:256]
        counts = np.frombuffer(registers[6:70], "<u2").reshape(16, 2).tolist()
        awake = not registers[0] & 0x10
        return {
            c: (off - on) * (registers[254] + 1) / 25
            for c, (on, off) in enumerate(counts)
            if awake and off < 4096
        }

    def _run(self, data, seconds):
        waiting = self._c.host_run(self._host, data, len(data), round(seconds * 1e6))
        assert waiting >= 0, "the firmware crashed"
        self.simulated_us = self._c.host_now(self._host)
        count = self._c.host_take_pulses(self._host, ctypes.c_void_p(self._edges.ctypes.data))
        self.log += self._edges[:count].tolist()
        return waiting

    def _take(self):
        count = self._c.host_take_bytes(self._host, self._bytes)
        return self._bytes[:count]


if __name__ == "__main__":
    with (
        VirtualPort(AvrBoard(*sys.argv[2:]), sys.argv[1], 115200, marked=False) as port,
        suppress(KeyboardInterrupt),
    ):
        while True:
            time.sleep(1)
            with port.lock:
                print(
                    {channel: round(width) for channel, width in sorted(port.board.pulses.items())},
                    flush=True,
                )
