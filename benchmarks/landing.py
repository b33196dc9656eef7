"""The whole loop through the real driver and wire protocol, on a simulated board, arm and clock."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from benchmarks.figures import Figure
from benchmarks.watched_arm import SENSOR, WatchedArm
from ik_som_ros.calibration.backlash import compensate
from ik_som_ros.calibration.retraining import retrain
from ik_som_ros.collection.routes import SpreadRoute
from ik_som_ros.collection.space import safe_space
from ik_som_ros.files import shipped
from ik_som_ros.hardware.commands import Trajectory
from ik_som_ros.hardware.connection import greet
from ik_som_ros.hardware.driver import Driver
from ik_som_ros.hardware.servo_map import read_servo_map
from ik_som_ros.models.model import Model
from ik_som_ros.models.training import shipped_model_path
from ik_som_ros.samples import Samples
from ik_som_ros.simulation.direct_wire import DirectWire
from ik_som_ros.simulation.printed_arm import Flaws
from ik_som_ros.simulation.rig import Rig
from ik_som_ros.solver import Solver

PAIRS = 150
FIRST_SEED = 100
SETTLE_SECONDS = 0.5
RETURNS = 8  # to each posture whose scatter is measured


class DrivenArm:
    """The shipped arm, with every flaw, behind the driver."""

    def __init__(self, model: Model, seed: int) -> None:
        self.servos = servos = read_servo_map(shipped("config/servos.yaml"))
        self.watched = WatchedArm(model.chain, seed, Flaws())
        self._rig = Rig(servos, self.watched.arm)
        self._wire = wire = DirectWire(self._rig.board, servos.baud)
        self._driver = Driver(servos, lambda: greet(wire, servos.controller, servos.channels))
        self._tick()
        self._driver.enable(at_park=True)
        self._tick()

    @property
    def joints(self) -> np.ndarray:
        return np.array(self._driver.status.angles)

    def go(self, joints: np.ndarray) -> np.ndarray:
        """Move, settle, and return the true fingertip in the base frame."""
        move = self._driver.move(Trajectory(list(self.servos.joint_names), [joints.tolist()], [0.0]))
        while not move.done:
            self._tick()
        for _ in range(round(SETTLE_SECONDS / self._driver.period)):
            self._tick()
        return self.watched.arm.fingertip

    def _tick(self) -> None:
        self._wire.time += self._driver.period
        self._driver.tick(self._wire.time)
        self._rig.step(self._driver.period)


def run(quick: bool) -> Iterator[Figure]:
    drawn, seeds = Model.load(shipped_model_path()), 1 if quick else 3
    rows = [_one_arm(drawn, FIRST_SEED + seed, targets=16 if quick else 64) for seed in range(seeds)]
    repeatability, before, plain, compensated = np.mean(rows, axis=0) * 1e3
    yield Figure(f"the arm's own repeatability, {seeds} seeds", repeatability, "mm")
    yield Figure("mean miss from the drawing", before, "mm")
    for name, miss, target in (("without", plain, None), ("with", compensated, 1.3)):
        yield Figure(f"mean miss after {PAIRS} pairs, {name} backlash compensation", miss, "mm")
        yield Figure("the same, against the repeatability", miss / repeatability, "×", at_most=target)


def _one_arm(drawn: Model, seed: int, targets: int) -> tuple[float, ...]:
    arm = DrivenArm(drawn, seed)
    limits = {servo.name: (servo.lower, servo.upper) for servo in arm.servos.servos}
    space = safe_space(limits, {}, drawn, arm.servos.fingerprint)
    route = SpreadRoute(space, arm.joints).poses(arm.joints, np.empty((0, len(limits))), PAIRS)
    learned = Solver(retrain(_collect(arm, np.array(list(route))[:PAIRS]), drawn))
    postures = arm.watched.random.uniform(space.lower, space.upper, (10 * targets, len(limits)))
    postures = postures[space.clear(postures)][:targets]
    points, none = arm.watched.arm.landing(postures), np.zeros(len(limits))
    return (
        _repeatability(arm, postures),
        _miss(arm, Solver(drawn), points, none),
        _miss(arm, learned, points, none),
        _miss(arm, learned, points, learned.model.learned.backlash),
    )


def _collect(arm: DrivenArm, poses: np.ndarray) -> Samples:
    """One reading a pose, so the noise and the wild readings all reach the fit."""
    approach = np.sign(np.diff(poses, axis=0, prepend=[arm.joints]))
    readings = arm.watched.tracker.measure([arm.go(pose) for pose in poses])
    return Samples(arm.servos.joint_names, poses, readings, SENSOR, approach=approach)


def _repeatability(arm: DrivenArm, postures: np.ndarray) -> float:
    """The mean distance from their centre of the landings of one command, reached from different postures."""
    distances = []
    for posture in postures[: len(postures) // 4]:
        landings = []
        for other in arm.watched.random.permutation(postures)[:RETURNS]:
            arm.go(other)
            landings.append(arm.go(posture))
        distances.append(np.linalg.norm(landings - np.mean(landings, axis=0), axis=1))
    return float(np.mean(distances) * np.sqrt(RETURNS / (RETURNS - 1)))  # The centre is from the same few.


def _miss(arm: DrivenArm, solver: Solver, points: np.ndarray, backlash: np.ndarray) -> float:
    """A learned model is given its targets as the tracker sees them; the drawing knows only the base."""
    frame, targets = (SENSOR, arm.watched.tracker.exact(points)) if solver.model.learned else (None, points)
    lower, upper, wanted, misses = arm.servos.lower, arm.servos.upper, None, []
    for point, target in zip(points, targets, strict=True):
        last, wanted = wanted, solver.solve(target, frame=frame, seed=arm.joints).joints
        landed = arm.go(compensate(arm.joints, wanted, backlash, lower, upper, last))
        misses.append(np.linalg.norm(landed - point))
    return float(np.mean(misses))
