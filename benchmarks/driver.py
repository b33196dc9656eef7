"""The driver as a real process: loop jitter beside a saturated IK node, command-to-wire delay, and CPU.

Times are taken at the far end of the pseudo-terminal, as each frame arrives.
"""

from __future__ import annotations

import math
import os
import random
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from benchmarks import soak
from benchmarks.figures import Figure
from ik_som_ros.files import shipped
from ik_som_ros.hardware.frames import decode
from ik_som_ros.hardware.priority import take_realtime_priority, take_short_turns
from ik_som_ros.hardware.servo_map import read_servo_map, write_servo_map
from ik_som_ros.models.training import shipped_model_path
from ik_som_ros.nodes.session import Session
from ik_som_ros.simulation.boards.sketch import SketchBoard
from ik_som_ros.simulation.virtual_port import VirtualPort

PERIOD_MS = 20.0


class TimedPort(VirtualPort):
    """Notes when each S frame arrives, with its pulse for channel 0."""

    def __init__(self, path: Path) -> None:
        super().__init__(SketchBoard(), path, 115200)
        self._started = threading.Event()
        self.arrivals: list[tuple[float, int]] = []

    def __enter__(self) -> TimedPort:
        super().__enter__()
        self._started.wait()
        return self

    def _serve(self) -> None:
        take_short_turns()  # This end's own lateness would count as the driver's.
        self.realtime = take_realtime_priority()
        self._started.set()
        super()._serve()

    def _receive(self) -> bytes:
        data, now = super()._receive(), time.monotonic()
        self.arrivals += [(now, frame.numbers[1]) for frame in decode(data) if frame.kind == "S"]
        return data


class Trial:
    def __init__(self, session: Session, port: TimedPort, **parameters: object) -> None:
        self.port = port
        self.driver = session.start(
            "servo_driver", port=port.path, model=shipped_model_path(), enable_simulated=True, **parameters
        )
        self._publisher = session.publisher(JointTrajectory, "joint_trajectory")
        session.wait_for(lambda: port.arrivals, "the driver to enable")
        time.sleep(1.0)

    def command(self, *angles: float) -> None:
        points = [JointTrajectoryPoint(positions=[angle, angle / 2]) for angle in angles]
        self._publisher.publish(JointTrajectory(joint_names=["shoulder_pitch", "elbow"], points=points))

    def sweep(self, seconds: float) -> None:
        self.command(*[1.5, 0.0] * math.ceil(seconds / 3))
        time.sleep(seconds)

    def stream(self, seconds: float) -> None:
        began = time.monotonic()
        for step in range(round(100 * seconds)):
            time.sleep(max(began + step / 100 - time.monotonic(), 0))
            self.command(0.4 * (1 - math.cos(step / 100)))

    def cpu_percent(self, work: Callable[[float], None], seconds: float) -> float:
        def used() -> float:
            fields = Path(f"/proc/{self.driver.pid}/stat").read_text().rpartition(")")[2].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

        before, began = used(), time.monotonic()
        work(seconds)
        return 100 * (used() - before) / (time.monotonic() - began)

    def jitter_ms(self, seconds: float) -> np.ndarray:
        first = len(self.port.arrivals) + 10
        self.sweep(seconds)
        return np.abs(1000 * np.diff([when for when, _ in self.port.arrivals[first:]]) - PERIOD_MS)

    def delay_ms(self, angle: float, direction: int) -> float:
        """From publishing until a frame steps in that direction."""
        arrivals, began = self.port.arrivals, time.monotonic()
        at = len(arrivals)
        self.command(angle)
        while time.monotonic() < began + 5:
            time.sleep(0.03)
            for (_, before), (when, pulse) in zip(arrivals[at - 1 :], arrivals[at:], strict=False):
                if (pulse - before) * direction > 0:
                    return 1000 * (when - began)
        raise TimeoutError("the command never reached the wire")


def run(quick: bool) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        yield from processor_use(Path(name), 1.0 if quick else 6.0)
        yield from jitter(Path(name), 1.0 if quick else 15.0)
        yield from delays(Path(name), 5 if quick else 100)
    yield from soak.run(quick)


def processor_use(folder: Path, seconds: float) -> Iterator[Figure]:
    with TimedPort(folder / "port") as port, Session() as session:
        trial = Trial(session, port)
        yield Figure("driver CPU, moving", trial.cpu_percent(trial.sweep, seconds), "%", at_most=5)
        yield Figure("driver CPU, following a 100 Hz stream", trial.cpu_percent(trial.stream, seconds), "%")


def jitter(folder: Path, seconds: float) -> Iterator[Figure]:
    with Session() as session:
        session.start("ik_service", model=shipped_model_path())
        callers = [
            session.run([sys.executable, "-m", "benchmarks.ros_client", seed, folder / f"{seed}.npy"])
            for seed in range(3)
        ]
        session.wait_for(lambda: all("calling" in c.output() for c in callers), "the IK node's clients")
        for realtime in (False, True):
            with TimedPort(folder / "port") as port:
                if realtime and not port.realtime:
                    return
                trial = Trial(session, port, realtime=realtime)
                errors = trial.jitter_ms(seconds)
                trial.driver.stop()
            label = f"50 Hz jitter, IK node saturated, {'real-time' if realtime else 'ordinary'} priority"
            yield Figure(f"{label}: median", float(np.median(errors)), "ms")
            yield Figure(f"{label}: p99", float(np.percentile(errors, 99)), "ms", at_most=2)


def delays(folder: Path, count: int) -> Iterator[Figure]:
    """With no limit on acceleration to speak of, the first frame that obeys a command shows it."""
    servo_map = read_servo_map(shipped("config/servos.yaml"))
    abrupt = tuple(replace(servo, max_acceleration=1e4) for servo in servo_map.servos)
    write_servo_map(folder / "abrupt.yaml", replace(servo_map, servos=abrupt))
    pauses, from_rest, in_motion = random.Random(0), [], []
    with TimedPort(folder / "port") as port, Session() as session:
        trial = Trial(session, port, servo_map=folder / "abrupt.yaml")
        for _ in range(count):
            from_rest.append(trial.delay_ms(1.0, +1))
            time.sleep(pauses.uniform(0.0, 0.02))
            in_motion.append(trial.delay_ms(0.0, -1))
            session.wait_for(lambda: len({pulse for _, pulse in port.arrivals[-3:]}) == 1, "rest")
            time.sleep(pauses.uniform(0.0, 0.02))
    for label, values in (("from rest", from_rest), ("in mid-move", in_motion)):
        yield Figure(f"command to wire, {label}: median", float(np.median(values)), "ms")
        yield Figure(
            f"command to wire, {label}: p99", float(np.percentile(values, 99)), "ms", at_most=PERIOD_MS
        )
