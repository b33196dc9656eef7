"""Getting a thread woken on time on a busy computer."""

import ctypes
import os
import platform
import struct
from contextlib import suppress

_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # Neither Python nor an older glibc wraps this call.
_SHORTEST_SLICE_NS = 100_000


def take_realtime_priority() -> bool:
    """Run this thread ahead of all ordinary ones, if the user's limits allow that."""
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
        return True
    return False


def take_short_turns() -> None:
    """From Linux 6.12, a thread with a short time slice wakes ahead of others. It needs no privilege."""
    if (call := _SCHED_SETATTR.get(platform.machine())) and os.sched_getscheduler(0) == os.SCHED_OTHER:
        niceness = os.getpriority(os.PRIO_PROCESS, 0)
        attributes = struct.pack("IIQiIQQQ", 48, os.SCHED_OTHER, 0, niceness, 0, _SHORTEST_SLICE_NS, 0, 0)
        ctypes.CDLL(None).syscall(call, 0, attributes, 0)
