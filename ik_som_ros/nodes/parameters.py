"""ROS parameters derived from a frozen dataclass.

Each field of type bool, int, float, str or a tuple of one of those becomes a parameter. Its metadata holds
``help`` (the description), and optionally ``range`` (low, high) and ``live`` (may change while running).
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ik_som_ros.errors import InputError

Settings = TypeVar("Settings")


def described(default: Any, text: str, limits: tuple[float, float] | None = None, live: bool = False) -> Any:
    """A dataclass field with the metadata that ``declare_settings`` reads."""
    return dataclasses.field(default=default, metadata={"help": text, "range": limits, "live": live})


def declare_settings(
    node: Node, kind: type[Settings], on_change: Callable[[Settings], None] | None = None
) -> Settings:
    """Declare the fields of ``kind`` and return their values. Raises InputError for an unusable one.

    ``on_change`` gets the new settings whenever a live parameter is set. The rest are read-only.
    """
    types = get_type_hints(kind)
    fields = {field.name: field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    settings: Any = kind(**{name: _declare(node, field, types[name]) for name, field in fields.items()})

    def change(parameters: list[Parameter]) -> SetParametersResult:
        nonlocal settings
        try:
            ours = {
                p.name: _checked(fields[p.name], types[p.name], p.value)
                for p in parameters
                if p.name in fields
            }
            settings = dataclasses.replace(settings, **ours)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if ours and on_change:
            on_change(settings)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(change)
    return settings


def _declare(node: Node, field: dataclasses.Field, kind: Any) -> Any:
    # Looking first without a type lets `speed:=1` stand for 1.0, and lets us word the refusal.
    given = node.declare_parameter(field.name, None, ParameterDescriptor(dynamic_typing=True)).value
    node.undeclare_parameter(field.name)
    value = _checked(field, kind, field.default if given is None else given)
    descriptor = ParameterDescriptor(
        description=field.metadata["help"],
        read_only=not field.metadata.get("live"),
        dynamic_typing=value == (),  # An empty list has no ROS type.
    )
    limits = field.metadata.get("range")
    if limits and kind is int:
        descriptor.integer_range = [IntegerRange(from_value=int(limits[0]), to_value=int(limits[1]))]
    elif limits and kind is float:
        descriptor.floating_point_range = [
            FloatingPointRange(from_value=float(limits[0]), to_value=float(limits[1]))
        ]
    node.declare_parameter(
        field.name, list(value) if isinstance(value, tuple) else value, descriptor, ignore_override=True
    )
    return value


def _checked(field: dataclasses.Field, kind: Any, value: Any) -> Any:
    if get_origin(kind) is tuple:
        if isinstance(value, str) or not hasattr(value, "__iter__"):
            raise InputError(f"parameter {field.name} must be a list, not {value!r}")
        return tuple(_checked(field, get_args(kind)[0], item) for item in value)
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind:
        raise InputError(f"parameter {field.name} must be of type {kind.__name__}, not {value!r}")
    limits = field.metadata.get("range")
    if limits and not limits[0] <= value <= limits[1]:
        raise InputError(f"parameter {field.name} must be from {limits[0]:g} to {limits[1]:g}, not {value!r}")
    return value
