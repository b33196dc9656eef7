"""A private ROS graph driven from plain blocking code: child nodes, and one client node to talk to them."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

import rclpy
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from ik_som_ros.errors import IkSomError
from ik_som_ros.nodes.blocking import ask, finished
from ik_som_ros.nodes.processes import Process, isolation, node_command, private_domain
from ik_som_ros.nodes.running import single_threaded, spinning

Value = TypeVar("Value")
DEADLINE_S = 60.0


class Session:
    """Everything started through it ends with its ``with`` block, last first. ``node`` spins by itself."""

    def __init__(self) -> None:
        self.processes: list[Process] = []
        self._clients: dict[str, Any] = {}
        self._publishers: dict[str, Any] = {}

    def __enter__(self) -> Session:
        with ExitStack() as stack:
            self.domain = stack.enter_context(private_domain())
            # rcl takes the discovery range from the environment alone.
            os.environ.update({k: v for k, v in isolation(self.domain).items() if k != "ROS_DOMAIN_ID"})
            self.context = rclpy.Context()
            rclpy.init(
                args=[],
                context=self.context,
                domain_id=self.domain,
                signal_handler_options=SignalHandlerOptions.NO,
            )
            stack.callback(self.context.try_shutdown)
            self.node = Node("client", context=self.context, start_parameter_services=False)
            (executor,) = single_threaded(self.node)
            stack.callback(executor.shutdown)
            stack.callback(self.node.destroy_node)
            stack.callback(self._destroy_clients)
            stack.enter_context(spinning(self.node, [executor]))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _destroy_clients(self) -> None:
        for client in self._clients.values():
            if isinstance(client, ActionClient):
                client.destroy()

    def run(self, command: Sequence[Any], environment: Mapping[str, str] | None = None) -> Process:
        """Start any command in this domain."""
        self.processes.append(self._stack.enter_context(Process(command, self.domain, environment)))
        return self.processes[-1]

    def start(self, name: str, *ros_args: str, **parameters: Any) -> Process:
        """Start one of our nodes, as in ``start("ik_service", "-r", "__ns:=/left", model=path)``."""
        return self.run(node_command(name, parameters, ros_args))

    def wait_for(
        self, condition: Callable[[], Value], what: str = "a condition", timeout: float = DEADLINE_S
    ) -> Value:
        """Poll until ``condition`` gives something true, and return that."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            if time.monotonic() > deadline:
                raise self._gave_up(what)
            time.sleep(0.01)
        return value

    def insist(self, attempt: Callable[[], Value], what: str, timeout: float = DEADLINE_S) -> Value:
        """Like ``wait_for``, for an attempt that may itself give up.

        DDS counts a killed server as present for a while, so a request made after a restart may go to nobody.
        """

        def tried() -> Any:
            with suppress(IkSomError):
                return attempt()

        return self.wait_for(tried, what, timeout)

    def result(self, future: Any, what: str = "an answer", timeout: float = DEADLINE_S) -> Any:
        """Wait for a future of this session's node."""
        if not finished(future, timeout):
            raise self._gave_up(what)
        return future.result()

    def _gave_up(self, what: str) -> IkSomError:
        printed = "".join(process.output()[-2000:] for process in self.processes[-6:])
        return IkSomError(f"gave up waiting for {what}. The nodes printed:\n{printed}")

    def client(self, kind: Any, name: str) -> Any:
        """The client of a service, once that service is there."""
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        self.wait_for(self._clients[name].service_is_ready, f"the service {name}")
        return self._clients[name]

    def call(self, kind: Any, name: str, request: Any = None, timeout: float = DEADLINE_S) -> Any:
        """Call a service and return its response."""
        future = self.client(kind, name).call_async(request or kind.Request())
        return self.result(future, f"an answer from {name}", timeout)

    def send_goal(
        self,
        kind: Any,
        name: str,
        goal: Any,
        feedback: Callable[[Any], None] | None = None,
        timeout: float = DEADLINE_S,
    ) -> Any:
        """Send a goal and return its handle. ``feedback`` gets each feedback message."""
        if name not in self._clients:
            self._clients[name] = ActionClient(self.node, kind, name)
        self.wait_for(self._clients[name].server_is_ready, f"the action {name}")
        relay = (lambda message: feedback(message.feedback)) if feedback else None
        sent = ask(self.node, self._clients[name].send_goal_async, goal, relay)
        return self.result(sent, f"{name} to take a goal", timeout)

    def finish(self, handle: Any, timeout: float = DEADLINE_S) -> Any:
        """Wait for an accepted goal to end. The answer has ``status`` and ``result``."""
        return self.result(ask(self.node, handle.get_result_async), "a goal to end", timeout)

    def cancel(self, handle: Any) -> Any:
        """Ask for a goal to be cancelled, and return the server's answer."""
        return self.result(ask(self.node, handle.cancel_goal_async), "a cancel")

    def listen(self, kind: Any, topic: str, qos: QoSProfile | int = 100) -> list[Any]:
        """A list that grows by every message on a topic."""
        messages: list[Any] = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), qos)
        return messages

    def publisher(self, kind: Any, topic: str, qos: QoSProfile | int = 10, subscribers: int = 1) -> Any:
        """The publisher of a topic, once that many subscribers hear it."""
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(kind, topic, qos)
        publisher = self._publishers[topic]
        self.wait_for(lambda: publisher.get_subscription_count() >= subscribers, f"a subscriber to {topic}")
        return publisher
