"""Nodes as child processes in a ROS domain of their own, for the demo, the tests and the benchmarks."""

from __future__ import annotations

import ctypes
import fcntl
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ik_som_ros.errors import IkSomError

# People number their robots from 0, and above 101 the DDS ports meet Linux's ephemeral range.
_PRIVATE_DOMAINS = range(50, 102)
_PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None)


@contextmanager
def private_domain() -> Iterator[int]:
    """Hold a domain id that is neither the user's own nor held by another caller on this machine."""
    for domain in random.SystemRandom().sample(_PRIVATE_DOMAINS, len(_PRIVATE_DOMAINS)):
        if str(domain) == os.environ.get("ROS_DOMAIN_ID"):
            continue
        with Path(tempfile.gettempdir(), f"ik_som_ros-{os.getuid()}-domain-{domain}.lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield domain
            return
    raise IkSomError("every private ROS domain is in use; end another demo, test or benchmark")


def isolation(domain: int) -> dict[str, str]:
    """The environment variables that keep a process on this machine and in ``domain``."""
    return {
        "ROS_DOMAIN_ID": str(domain),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
    }


def node_command(name: str, parameters: Mapping[str, Any], ros_args: Sequence[str] = ()) -> list[str]:
    """The command that runs ``ik_som_ros/nodes/<name>.py``. ``parameters`` win over ``ros_args``."""
    command = [sys.executable, "-m", f"ik_som_ros.nodes.{name}", "--ros-args", *ros_args]
    for key, value in parameters.items():
        # JSON is YAML, and its quotes keep a path such as "123" a string.
        command += ["-p", f"{key}:={json.dumps(value, default=str, ensure_ascii=False)}"]
    return command


class Process:
    """A child that ends with its ``with`` block, and with its parent. Its output goes to a file."""

    def __init__(
        self, command: Sequence[Any], domain: int, environment: Mapping[str, str] | None = None
    ) -> None:
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (closed by __exit__)
        self.popen = subprocess.Popen(
            [str(word) for word in command],
            env={**os.environ, "PYTHONUNBUFFERED": "1", **(environment or {}), **isolation(domain)},
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=end_with_parent,
        )
        self.pid = self.popen.pid

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    def output(self) -> str:
        """All that it has printed so far."""
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def wait(self, timeout: float = 60.0) -> int:
        """Wait for it to end by itself, kill it at the deadline, and return its exit code."""
        try:
            return self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            return self.kill()

    def stop(self, number: int = signal.SIGINT, timeout: float = 15.0) -> int:
        """Signal it and its children as a terminal would, and return its exit code."""
        if self.running:
            os.killpg(self.pid, number)
        return self.wait(timeout)

    def kill(self) -> int:
        """SIGKILL it and its children, and remove the shared memory that Fast DDS would leave behind."""
        if self.running:
            segments = _own_segments(self.pid)
            os.killpg(self.pid, signal.SIGKILL)
            self.popen.wait()
            for path in segments:
                path.unlink(missing_ok=True)
        return self.popen.returncode

    def __enter__(self) -> Process:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._log.close()


def end_with_parent() -> None:
    """Have Linux send this process SIGTERM when the thread that started it ends."""
    _libc.prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))


def return_free_memory() -> None:
    """glibc keeps what a thread has freed, which for a model is tens of megabytes."""
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)


def _own_segments(pid: int) -> list[Path]:
    """A process holds the ``_el`` lock file of each segment that it made, and of no other."""
    found = []
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if match := re.fullmatch(
                    r"(/dev/shm/fast(rtps|dds)_[0-9a-f]+)_el", str(descriptor.readlink())
                ):
                    found += [Path(match[0]), Path(match[1])]
    return found
