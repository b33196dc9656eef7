"""The IK node against empty rclpy services of the same types: round trip, batch, start-up and memory."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
from geometry_msgs.msg import Quaternion, Vector3
from sensor_msgs.msg import JointState

from benchmarks.figures import Figure
from benchmarks.ros_client import REACHABLE, Caller, reach_request
from benchmarks.watched_arm import WatchedArm
from ik_som_ros.models.training import shipped_model_path
from ik_som_ros.nodes.session import Session
from ik_som_ros.samples import write_samples
from ik_som_ros.solver import Solver
from ik_som_ros.srv import Retrain, SolveIk, SolveIkBatch, SolveIkPath

BATCH = 10_000
IN_FLIGHT = 50
EMPTY = [sys.executable, Path(__file__).with_name("empty_service.py")]


def run(quick: bool) -> Iterator[Figure]:
    model = shipped_model_path()
    solver = Solver.load(model)
    solver.warm_up()
    yield Figure("IK node ready, once compiled", _start_up(model, 1 if quick else 5), "s", at_most=2.5)
    with Session() as session:
        node = session.start("ik_service", model=model)
        session.run(EMPTY)
        session.run([*EMPTY, BATCH, len(solver.joint_names)])
        ours = Caller(session.context, SolveIk, "solve_ik")
        yield from _batch(session, solver, 5 if quick else 60)
        yield from _other_goals(session, ours, solver, 100 if quick else 2000)
        yield from _round_trips(session, ours, solver, 300 if quick else 5000)
        yield from _memory(ours, psutil.Process(node.pid), 10_000 if quick else 1_000_000)
        yield from _retraining(session, solver)


def _start_up(model: Path, repeats: int) -> float:
    """From starting the process to its first answer."""
    times = []
    for _ in range(repeats):
        with Session() as session:
            start = time.perf_counter()
            session.start("ik_service", model=model)
            session.call(SolveIk, "solve_ik")
            times.append(time.perf_counter() - start)
    return float(np.median(times))


def _in_turns(calls: list[Callable[[Any], Any]], inputs: list[Any], turn: int) -> np.ndarray:
    """A row of times for each call. They take turns, so that a change in load hits all alike."""
    times = np.empty((len(calls), len(inputs)))
    for first in range(0, len(inputs), turn):
        for row, call in zip(times, calls, strict=True):
            for index in range(first, min(first + turn, len(inputs))):
                start = time.perf_counter()
                answer = call(inputs[index])
                row[index] = time.perf_counter() - start
                assert answer is not None, "a request was lost"
    return times


def _requests(count: int) -> list[Any]:
    return [reach_request(point) for point in np.random.default_rng(0).uniform(*REACHABLE, (count, 3))]


def _round_trips(session: Session, ours: Caller, solver: Solver, count: int) -> Iterator[Figure]:
    empty, requests = Caller(session.context, SolveIk, "empty"), _requests(count)
    assert all(ours.call(request).ok for request in requests[:100])
    state = JointState(
        name=solver.joint_names, position=solver.reach(np.mean(REACHABLE, axis=0)).joints.tolist()
    )
    for case in ("cold", "seeded from joint_states at 50 Hz"):
        times = _in_turns([empty.call, ours.call], requests, 50)
        (base, median), (base_p99, p99) = np.percentile(times, [50, 99], axis=1) * 1e6
        yield Figure(f"{case}: empty service, median", base, "µs")
        yield Figure(f"{case}: solve_ik, median", median, "µs")
        yield Figure(f"{case}: solve_ik against empty, median", median / base, "×", at_most=1.25)
        yield Figure(f"{case}: solve_ik against empty, p99", p99 / base_p99, "×")
        if case == "cold":
            publisher = session.publisher(JointState, "joint_states")
            session.node.create_timer(0.02, lambda publisher=publisher: publisher.publish(state))


def _other_goals(session: Session, ours: Caller, solver: Solver, count: int) -> Iterator[Figure]:
    empty = Caller(session.context, SolveIk, "empty")
    postures = solver.reach_many(np.random.default_rng(0).uniform(*REACHABLE, (count, 3))).joints
    points, fingers = solver.ray(postures)
    quaternions = solver.pose(postures)[1]
    cases = {"aim": points + fingers, "along": points, "pose": points, "reach": points + 5 * fingers}
    for goal, targets in cases.items():
        requests = [reach_request(target) for target in targets]
        for request, finger, quaternion in zip(requests, fingers.tolist(), quaternions.tolist(), strict=True):
            request.options.goal = goal
            if goal == "along":
                request.direction = Vector3(**dict(zip("xyz", finger, strict=True)))
            elif goal == "pose":
                request.orientation = Quaternion(**dict(zip("xyzw", quaternion, strict=True)))
        assert ours.call(requests[0]).status == ("unreachable" if goal == "reach" else "solved")
        base, median = np.median(_in_turns([empty.call, ours.call], requests, 50), axis=1)
        name = "out of reach" if goal == "reach" else goal
        yield Figure(f"{name}: solve_ik, {median * 1e6:.0f} µs, against empty, median", median / base, "×")

    paths = Caller(session.context, SolveIkPath, "solve_ik_path")
    line = SolveIkPath.Request(points=np.linspace(*REACHABLE, 1000).ravel().tolist())
    assert paths.call(line).ok
    yield Figure(
        "a path of 1,000 points: solve_ik_path",
        np.median(_in_turns([paths.call], [line] * 20, 1)) * 1e3,
        "ms",
    )


def _retraining(session: Session, solver: Solver) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        pairs = Path(folder, "pairs.csv")
        write_samples(pairs, WatchedArm(solver.model.chain, 100).pairs(150))
        start = time.perf_counter()
        answer = session.call(Retrain, "retrain", Retrain.Request(samples=str(pairs)), timeout=300.0)
        assert answer.ok, answer.message
        yield Figure("retrain on 150 pairs, and swap the model", time.perf_counter() - start, "s", at_most=10)


def _batch(session: Session, solver: Solver, repeats: int) -> Iterator[Figure]:
    chain = solver.model.chain
    postures = np.random.default_rng(0).uniform(chain.lower, chain.upper, (2 * BATCH, len(chain.lower)))
    points = chain.fingertips(postures)
    points = points[solver.reach_many(points).ok][:BATCH]
    request = SolveIkBatch.Request(points=points.ravel().tolist())
    empty, ours = (Caller(session.context, SolveIkBatch, name) for name in ("empty_batch", "solve_ik_batch"))
    assert ours.call(request).ok and len(points) == BATCH
    times = _in_turns([lambda _: solver.reach_many(points), empty.call, ours.call], [request] * repeats, 1)
    # Past about 512 KB a response often waits 10 ms in transport, whoever sends it.
    for name, statistic in (("median", np.median), ("fastest", np.min)):
        in_process, transport, served = statistic(times, axis=1) * 1e3
        title = f"10,000 targets, {name}: in process {in_process:.1f}, empty {transport:.1f}, solve_ik_batch"
        yield Figure(title, served, "ms", at_most=round(2 * in_process + transport, 2))


def _memory(ours: Caller, node: psutil.Process, count: int) -> Iterator[Figure]:
    requests = _requests(IN_FLIGHT)

    def resident_after(more: int) -> float:
        for _ in range(more // IN_FLIGHT):
            assert all(answer.ok for answer in ours.call_all(requests))
        return node.memory_info().rss / 1e6

    warm, start = resident_after(5000), time.perf_counter()
    end = resident_after(count)
    yield Figure(f"requests a second, {IN_FLIGHT} in flight", count / (time.perf_counter() - start), "/s")
    yield Figure("IK node memory, resident", end, "MB", at_most=300)
    yield Figure(f"IK node memory, growth over {count:,} requests", end - warm, "MB", at_most=2)
