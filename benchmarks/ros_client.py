"""A lean rclpy client, so that little of its own time hides the server's. As a program, one of a crowd."""

from __future__ import annotations

import signal
import sys
import threading
import time
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ik_som_ros.nodes.qos import DEEP_QUEUE
from ik_som_ros.srv import SolveIk

PATIENCE_S = 20.0
#: A box of targets that the shipped arm reaches, with room to spare for a learned model of it.
REACHABLE = (0.28, -0.4, 0.55), (0.42, -0.15, 0.9)


class Caller:
    """Calls one service, from the calling thread."""

    def __init__(self, context: Any, kind: Any, name: str) -> None:
        self._node = Node("caller", context=context, enable_rosout=False, start_parameter_services=False)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self._node)
        self._client = self._node.create_client(kind, name, qos_profile=DEEP_QUEUE)
        deadline = time.monotonic() + 120.0
        # wait_for_service would sleep, while the answers to other clients piled up.
        while not self._client.service_is_ready():
            if time.monotonic() > deadline:
                raise TimeoutError(f"{name} never appeared")
            self._executor.spin_once(0.01)

    def call(self, request: Any) -> Any:
        """The response, or None if it is lost."""
        return self.call_all([request])[0]

    def call_all(self, requests: list[Any]) -> list[Any]:
        """Send all at once, then wait for all."""
        futures = [self._client.call_async(request) for request in requests]
        deadline = time.monotonic() + PATIENCE_S
        for future in futures:
            while not future.done() and time.monotonic() < deadline:
                self._executor.spin_once(PATIENCE_S)
        return [future.result() for future in futures]


def reach_request(point: np.ndarray) -> Any:
    request = SolveIk.Request()
    request.target.point.x, request.target.point.y, request.target.point.z = point.tolist()
    return request


def main(seed: str, output: str) -> None:
    """Call until SIGINT, then save rows of target, round trip, outcome (1, 0, or -1 if lost) and joints."""
    stop = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: stop.set())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    caller = Caller(rclpy.get_default_context(), SolveIk, "solve_ik")
    random, rows = np.random.default_rng(int(seed)), []
    print("calling", flush=True)
    while not (stop.is_set() and rows):
        point, start = random.uniform(*REACHABLE), time.perf_counter()
        answer = caller.call(reach_request(point))
        joints = answer.solution.position if answer and answer.ok else [0.0] * 5
        rows.append([*point, time.perf_counter() - start, answer.ok if answer else -1, *joints])
    np.save(output, rows)
    rclpy.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
