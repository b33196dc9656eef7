"""Using a spinning node's clients from another thread, in plain blocking code."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.task import Future


def finished(future: Any, timeout: float) -> bool:
    """Wait for a future, and say whether it is done."""
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    return future.done() or done.wait(timeout)


def ask(node: Any, request: Callable[..., Any], *arguments: Any) -> Future:
    """Make an action client's request on the executor's thread, and return the future of its answer.

    From any other thread, rclpy drops an answer that comes before it has noted the request.
    """
    answer = Future()

    def send() -> None:
        request(*arguments).add_done_callback(lambda sent: answer.set_result(sent.result()))

    node.executor.create_task(send)
    return answer


async def offloaded(node: Node, pool: Any, work: Callable[..., Any], *arguments: Any) -> Any:
    """Await ``work`` done by a thread pool, while the node goes on with its other callbacks."""
    job = pool.submit(work, *arguments)
    woken = Future(executor=node.executor)
    # Jazzy's executor looks at a waiting coroutine only when it has been given something else to do.
    woken.add_done_callback(lambda _: None)
    job.add_done_callback(lambda _: woken.set_result(None))
    await woken
    return job.result()
