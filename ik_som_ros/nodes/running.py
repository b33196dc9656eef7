"""Running a node as a program: start, spin, and end cleanly on Ctrl-C or SIGTERM."""

from __future__ import annotations

import _thread
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import rclpy
from rclpy.executors import Executor, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ik_som_ros.errors import IkSomError
from ik_som_ros.nodes import fast_dds

#: Set once the process is told to end. A callback that waits or loops should watch it.
stopping = threading.Event()

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_S = 2.0


def single_threaded(node: Node) -> list[Executor]:
    """One callback at a time. Coroutine callbacks may await futures."""
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    return [executor]


def run_node(
    create: Callable[[], Node],
    executors: Callable[..., Iterable[Executor]] = single_threaded,
    wind_down: Callable[..., None] = lambda _node: None,
) -> None:
    """Create a node and spin it until a signal arrives or ``stopping`` is set.

    ``wind_down`` is then called while the node still spins, and ``destroy_node`` while ROS still works.
    A node uses either to leave a safe state.
    An ``IkSomError`` from ``create`` is printed as one line, and the process exits with 2.
    """
    for number in _STOP_SIGNALS:
        # Not from the handler itself, which may have interrupted this thread while it held the event's lock.
        signal.signal(number, lambda *_: _thread.start_new_thread(stopping.set, ()))
    try:
        fast_dds.configure()
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except (IkSomError, RuntimeError) as error:
        _refuse(error)
    node = None
    try:
        with _abandoned_if_stopped():
            node = create()
        spinners = list(executors(node))
        try:
            with spinning(node, spinners):
                # A signal delivered to another thread is handled only when this one wakes.
                while not stopping.wait(0.2):
                    pass
                wind_down(node)
        finally:
            node.destroy_node()
            # Left to the interpreter's exit, an executor sometimes prints a traceback.
            for executor in spinners:
                executor.shutdown()
    except IkSomError as error:
        _refuse(error)
    finally:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        # From Kilted on, shutting down would call destroy_node on a node whose constructor failed.
        if node is not None:
            rclpy.try_shutdown()


@contextmanager
def _abandoned_if_stopped() -> Iterator[None]:
    """A first start may compile for a minute, and Ctrl-C must not wait for that."""
    started = threading.Event()

    def watch() -> None:
        stopping.wait()
        if not started.wait(_GRACE_S):
            os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        started.set()


def _refuse(error: Exception) -> None:
    print("error:", *str(error).split(), file=sys.stderr)
    sys.exit(2)


@contextmanager
def spinning(node: Node, executors: Iterable[Executor]) -> Iterator[None]:
    """Spin each executor in a thread of its own for the length of the block."""
    done = threading.Event()
    threads = {e: threading.Thread(target=_spin, args=(node, e, done), daemon=True) for e in executors}
    for thread in threads.values():
        thread.start()
    try:
        yield
    finally:
        done.set()
        for executor, thread in threads.items():
            # Waking alone would not end spin_once, which waits again until it has work.
            executor.create_task(lambda: None)
            thread.join(_GRACE_S)


def _spin(node: Node, executor: Executor, done: threading.Event) -> None:
    while not done.is_set() and node.context.ok():
        try:
            executor.spin_once()
        except Exception:
            if not done.is_set():
                node.get_logger().error(
                    f"a callback failed:\n{traceback.format_exc()}", throttle_duration_sec=1
                )
