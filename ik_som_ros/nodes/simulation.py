"""Bringing up the simulated arm in a session, with the launch file's executables and parameter file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ik_som_ros.action import PointAt
from ik_som_ros.errors import IkSomError
from ik_som_ros.files import shipped
from ik_som_ros.nodes.processes import Process
from ik_som_ros.nodes.session import Session

#: The simulated tracker has no delay, so this is only the time that sped-up servos take to stop.
MAX_LAG_S = 0.05
_NOT_UP_YET = ("no_ik_service", "driver_not_ready")


def start_simulation(session: Session, model: Path, speed: float, **arm: Any) -> dict[str, Process]:
    """Start the four nodes, and wait until they can point. ``arm`` holds the simulated arm's parameters."""
    shared = ("--params-file", str(shipped("config/nodes.yaml")))
    parameters: dict[str, dict[str, Any]] = {
        "simulated_arm": {"speed": speed, **arm},
        "servo_driver": {"model": model, "simulation_speed": speed},
        "ik_service": {"model": model},
        "pointer": {"max_lag": MAX_LAG_S},
    }
    nodes = {name: session.start(name, *shared, **values) for name, values in parameters.items()}
    wait_until_ready(session, nodes=list(nodes.values()))
    return nodes


def wait_until_ready(session: Session, action: str = "point_at", nodes: Sequence[Process] = ()) -> None:
    """Ask with a goal that cannot move the arm, until it is refused for no other reason than itself."""
    goal = PointAt.Goal()
    goal.target.point.x = float("nan")

    def ready() -> bool:
        if not all(node.running for node in nodes):
            return True
        handle = session.send_goal(PointAt, action, goal, timeout=1.0)
        return session.finish(handle, timeout=6.0).result.status not in _NOT_UP_YET

    session.insist(ready, "the nodes to start", 900.0)
    if ended := [node.output().strip() for node in nodes if not node.running]:
        raise IkSomError(f"a node did not start: {ended[0]}")
