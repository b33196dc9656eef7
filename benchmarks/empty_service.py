"""The baseline: plain rclpy services of our types that do no work. Run as a program."""

from __future__ import annotations

import sys
from array import array
from contextlib import suppress
from typing import Any

import rclpy
from rclpy.executors import ExternalShutdownException

from ik_som_ros.srv import SolveIk, SolveIkBatch


def batch_answer(count: int, joints: int) -> Any:
    """A response as large as the real one."""
    doubles = array("d", bytes(8 * count))
    flags = array("B", bytes(count))
    codes = array("i", bytes(4 * count))
    return SolveIkBatch.Response(
        joints=doubles * joints,
        solved=flags,
        statuses=flags,
        errors=doubles,
        angle_errors=doubles,
        codes=codes,
    )


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("empty")
    if sys.argv[1:]:
        answer = batch_answer(*map(int, sys.argv[1:]))
        node.create_service(SolveIkBatch, "empty_batch", lambda _request, _response: answer)
    else:
        node.create_service(SolveIk, "empty", lambda _request, response: response)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
