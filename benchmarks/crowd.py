"""Many clients at once, while models swap and the arm follows a target at 100 Hz."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from geometry_msgs.msg import PointStamped
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from benchmarks.figures import Figure
from ik_som_ros.models.model import Model
from ik_som_ros.models.training import LatticeSettings, train_from_chain
from ik_som_ros.nodes.frames import as_point
from ik_som_ros.nodes.session import Session
from ik_som_ros.nodes.simulation import start_simulation
from ik_som_ros.srv import LoadModel

TOLERANCE = 1e-5


def longer_finger(model: Model) -> Model:
    """The same arm with 2 mm more finger, so that every answer shows which model gave it."""
    origins = model.chain.origins.copy()
    origins[-1, :3, 3] *= 1 + 0.002 / np.linalg.norm(origins[-1, :3, 3])
    settings = LatticeSettings(cells=20, samples=2**15)
    return train_from_chain(replace(model.chain, origins=origins), settings, obstacles=model.obstacles)


def crowd(session: Session, model: Path, folder: Path, clients: int, swaps: int) -> Iterator[Figure]:
    models = [Model.load(model)]
    models.append(longer_finger(models[0]))
    models[1].save(folder / "other.npz")
    ik_node = psutil.Process(start_simulation(session, model, 1.0)["ik_service"].pid)
    commands = session.listen(JointTrajectory, "joint_trajectory")
    files = [folder / f"client-{number}.npy" for number in range(clients)]
    program = [sys.executable, Path(__file__).with_name("ros_client.py")]
    callers = [session.run([*program, seed, file]) for seed, file in enumerate(files)]
    session.wait_for(lambda: all("calling" in caller.output() for caller in callers), "the clients", 120.0)

    start = time.monotonic()
    _circle(session)
    for swap in range(swaps):
        if swap % 2:
            assert session.call(Trigger, "roll_back", timeout=200.0).success
        else:
            request = LoadModel.Request(path=str(folder / "other.npz"), force=True)
            assert session.call(LoadModel, "load_model", request, timeout=200.0).ok
        time.sleep(0.5)
    seconds, postures = time.monotonic() - start, [command.points[0].positions for command in commands]
    assert [caller.stop(timeout=60.0) for caller in callers] == [0] * clients

    rows = np.vstack([np.load(file) for file in files])
    points, round_trips, outcomes, joints = rows[:, :3], rows[:, 3], rows[:, 4], rows[:, 5:]
    right = [np.linalg.norm(each.chain.fingertips(joints) - points, axis=1) <= TOLERANCE for each in models]
    yield Figure(f"requests from {clients} clients, over {swaps} swaps", len(rows))
    yield Figure("requests answered by the less used model", min(each.sum() for each in right), at_least=1)
    yield Figure("requests lost", (outcomes < 0).sum(), at_most=0)
    yield Figure("requests answered wrongly", ((outcomes >= 0) & ~(right[0] | right[1])).sum(), at_most=0)
    yield Figure("IK node memory afterwards", ik_node.memory_info().rss / 1e6, "MB")
    yield Figure("round trip, p99", np.percentile(round_trips, 99) * 1e3, "ms")
    yield Figure("round trip, longest", round_trips.max() * 1e3, "ms")
    yield Figure("targets followed a second, of 100", len(postures) / seconds, "/s")
    yield Figure(
        "largest joint step while following", np.abs(np.diff(postures, axis=0)).max(), "rad", at_most=0.2
    )


def _circle(session: Session) -> None:
    """Publish a point that goes round a 10 cm circle at 5 cm/s."""
    publisher, start = session.publisher(PointStamped, "target"), time.monotonic()

    def publish() -> None:
        angle = time.monotonic() - start
        target = PointStamped(
            point=as_point((0.4, -0.3 + 0.05 * math.cos(angle), 0.7 + 0.05 * math.sin(angle)))
        )
        target.header.frame_id, target.header.stamp = "base_link", session.node.get_clock().now().to_msg()
        publisher.publish(target)

    session.node.create_timer(0.01, publish)
