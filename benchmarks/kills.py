"""SIGKILL for every node, each at a random moment of each round, while the arm works and models change."""

from __future__ import annotations

import shutil
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped
from std_srvs.srv import Trigger

from benchmarks.figures import Figure
from benchmarks.ros_client import REACHABLE
from ik_som_ros.action import Collect, PointAt
from ik_som_ros.collection.clocks import seconds
from ik_som_ros.errors import IkSomError
from ik_som_ros.files import shipped
from ik_som_ros.models.model import Model
from ik_som_ros.msg import CollectorStatus
from ik_som_ros.nodes.blocking import ask
from ik_som_ros.nodes.frames import as_point, xyz
from ik_som_ros.nodes.qos import LATCHED
from ik_som_ros.nodes.session import Session
from ik_som_ros.nodes.simulation import wait_until_ready
from ik_som_ros.samples import read_samples
from ik_som_ros.srv import LoadModel, Retrain

SPEED = 8.0
WINDOW_S = 2.0  # in which a round's kills fall
COASTING_S = 0.3  # for the servos to reach the last pulses sent
STILL_M = 1e-4
FAULTS = ("counted pairs lost", "models or servo maps damaged", "unasked moves")


def kills(session: Session, model: Path, folder: Path, rounds: int, seed: int = 0) -> Iterator[Figure]:
    rig = _Rig(session, model, folder, np.random.default_rng(seed))
    for number in range(rounds):
        rig.set_to_work(number)
        if number % 10 == 9:
            rig.kill_while_saving()
        rig.check_stillness(rig.kill_and_restart_all())
        rig.check_files()
    yield Figure("SIGKILLs of each of the five nodes", rounds)
    yield Figure("further SIGKILLs of the IK node while it wrote a model", rig.saves_cut)
    yield Figure("pairs counted", rig.counted())
    yield from (Figure(fault, rig.faults[fault], at_most=0) for fault in FAULTS)


class _Rig:
    def __init__(self, session: Session, model: Path, folder: Path, random: np.random.Generator) -> None:
        self._session, self._folder, self._random = session, folder, random
        self._model, servo_map = (
            Path(shutil.copy(f, folder)) for f in (model, shipped("config/servos.yaml"))
        )
        self._originals = {path: path.read_bytes() for path in (self._model, servo_map)}
        self._pairs = folder / "pairs.csv"
        self._parameters: dict[str, dict[str, Any]] = {
            "simulated_arm": {"servo_map": servo_map, "speed": SPEED, "tracker_rate": 100.0},
            "servo_driver": {"servo_map": servo_map, "model": self._model, "simulation_speed": SPEED},
            "ik_service": {"model": self._model},
            "pointer": {},
            "collector": {"output": self._pairs, "listen": False, "max_lag": 0.05, "still_time": 0.1},
        }
        self._statuses = session.listen(CollectorStatus, "collector_status", LATCHED)
        self._fingertips = session.listen(PointStamped, "simulation/true_fingertip")
        self._nodes = {name: session.start(name, **values) for name, values in self._parameters.items()}
        self.faults: Counter[str] = Counter()
        self.saves_cut = 0
        self._enable()

    def counted(self) -> int:
        return max((status.pairs for status in self._statuses), default=0)

    def set_to_work(self, number: int) -> None:
        session = self._session
        if number % 3 == 2:
            goal = PointAt.Goal()
            goal.target.point = as_point(self._random.uniform(*REACHABLE))
            session.send_goal(PointAt, "point_at", goal)
        else:
            self._collect()
        if number % 2:
            request = Retrain.Request(samples=str(self._pairs), output=str(self._folder / "learned.npz"))
            self._change = session.client(Retrain, "retrain").call_async(request)
        else:
            session.client(LoadModel, "load_model").call_async(
                LoadModel.Request(path=str(self._model), force=True)
            )

    def _collect(self) -> None:
        """Start the collector, and wait for its first new pair."""
        session, before, endings = self._session, self.counted(), []

        def collecting() -> bool:
            handle = session.send_goal(Collect, "collect", Collect.Goal(pairs=before + 30), timeout=1.0)
            ending = ask(session.node, handle.get_result_async)
            session.wait_for(lambda: self.counted() > before or ending.done(), timeout=10.0)
            if ending.done():
                endings.append(ending.result().result.message)
            return self.counted() > before

        try:
            session.insist(collecting, "a new pair")
        except IkSomError as error:
            raise IkSomError(f"the collector answered {set(endings)}, and we {error}") from error

    def kill_and_restart_all(self) -> dict[str, float]:
        """Returns when each node was killed."""
        start, killed = time.time(), {}
        moments = self._random.uniform(0, WINDOW_S, len(self._nodes))
        for moment, name in sorted(zip(moments, self._nodes, strict=True)):
            time.sleep(max(start + moment - time.time(), 0.0))
            killed[name] = self._kill_and_restart(name)
        return killed

    def kill_while_saving(self) -> None:
        """A random moment would hardly ever fall in the milliseconds for which a model is written."""
        self._session.wait_for(
            lambda: self._change.done() or any(self._folder.glob(".learned.*")), timeout=200.0
        )
        self._kill_and_restart("ik_service")
        for partial in self._folder.glob(".learned.*"):
            self.saves_cut += 1
            partial.unlink()

    def _kill_and_restart(self, name: str) -> float:
        assert self._nodes[name].running, self._nodes[name].output()
        self._nodes[name].kill()
        moment = time.time()
        if name == "collector":
            self.faults[FAULTS[0]] += max(self.counted() - len(read_samples(self._pairs)), 0)
        self._nodes[name] = self._session.start(name, **self._parameters[name])
        return moment

    def check_stillness(self, killed: dict[str, float]) -> None:
        """Once the driver is dead nothing asks for a move, and enabling the new one is no such request."""
        self._enable()
        until = time.time() + 0.3
        self._session.wait_for(
            lambda: self._fingertips and seconds(self._fingertips[-1].header.stamp) > until
        )
        rows = np.array([(seconds(seen.header.stamp), *xyz(seen.point)) for seen in self._fingertips])
        self._fingertips.clear()
        replaced = killed["simulated_arm"]
        old_arm = rows[(rows[:, 0] > killed["servo_driver"] + COASTING_S) & (rows[:, 0] < replaced)]
        for stretch in (old_arm, rows[rows[:, 0] > replaced]):
            self.faults[FAULTS[2]] += len(stretch) and int(np.ptp(stretch[:, 1:], axis=0).max() > STILL_M)

    def check_files(self) -> None:
        self.faults[FAULTS[1]] += sum(
            path.read_bytes() != content for path, content in self._originals.items()
        )
        for path in self._folder.glob("learned.npz"):
            try:
                Model.load(path)
            except IkSomError:
                self.faults[FAULTS[1]] += 1

    def _enable(self) -> None:
        session = self._session
        session.insist(lambda: session.call(Trigger, "enable_at_park", timeout=0.3).success, "enabling")
        wait_until_ready(session)
