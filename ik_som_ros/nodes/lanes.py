"""Giving one callback group an executor of its own, as rclcpp can and rclpy cannot.

rclpy rebuilds its wait set from all of a node twice for each request, which costs far more than a solve.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.executors import Executor, SingleThreadedExecutor
from rclpy.node import Node

_KINDS = ("subscriptions", "timers", "clients", "services", "guards", "waitables")


def split(node: Node, *groups: CallbackGroup) -> list[Executor]:
    """An executor for each group, whose entities must all exist by now, and one for the rest of the node."""
    rest = _Lane(node, _Rest(node, lambda entity: entity.callback_group not in groups))
    rest.add_node(node)
    return [rest, *(_Lane(node, _Group(node, group)) for group in groups)]


class _Lane(SingleThreadedExecutor):
    def __init__(self, node: Node, part: Any) -> None:
        super().__init__(context=node.context)
        self._parts = [part]

    def get_nodes(self) -> list[Any]:
        return self._parts


class _Group:
    """Looks to an executor like a node that has only one group's entities."""

    def __init__(self, node: Node, group: CallbackGroup) -> None:
        for kind in _KINDS:
            setattr(self, kind, [entity for entity in getattr(node, kind) if entity.callback_group is group])


class _Rest:
    """Looks to an executor like the node without some of its entities."""

    def __init__(self, node: Node, keep: Callable[[Any], bool]) -> None:
        self._node = node
        self._keep = keep

    def __getattr__(self, kind: str) -> Iterator[Any]:
        return filter(self._keep, getattr(self._node, kind))
