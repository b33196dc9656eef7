"""The one timing loop, for our solver and its peers alike."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter_ns, process_time_ns
from typing import Any

import numpy as np

from benchmarks.figures import Figure
from benchmarks.problems import Problems
from ik_som_ros.kernels.records import Array

ROUND = 1000
WARM_UP = 50
TIME_SLICE_NS = 200_000
CALLS_A_MARK = 50  # reading the CPU clock is a system call, which slows the call after it
STATISTICS = {"median": np.median, "mean": np.mean, "p99": lambda times: np.percentile(times, 99)}


@dataclass(frozen=True, eq=False)
class Contender:
    """Only ``solve`` is timed. It takes one converted goal, and gives None for a failure.

    A peer's also takes its own last answer as a warm start.
    """

    name: str
    convert: Callable[[Problems], Sequence[Any]]
    solve: Callable[..., Any]
    read: Callable[[Any], Any] = lambda answer: answer  # to joint values


@dataclass(frozen=True, eq=False)
class Lap:
    name: str
    times_us: Array
    claimed: Array
    met: Array

    def statistic(self, name: str) -> float:
        return float(STATISTICS[name](self.times_us))

    def summary(self, title: str) -> Figure:
        """Its value is the mean."""
        spread = f"median {self.statistic('median'):.3g}, p99 {self.statistic('p99'):.3g}"
        return Figure(
            f"{title}, {self.name}: {self.met.mean():.1%} solved; {spread}, mean",
            self.statistic("mean"),
            "µs",
        )


@contextmanager
def no_collector() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def time_calls(contender: Contender, problems: Problems) -> tuple[Array, Array]:
    """Each call's microseconds, with the timer's own cost left in, and the answers.

    A call so long that another process may have run meanwhile counts its CPU time, if that is less.
    """
    solve, read, clock = contender.solve, contender.read, perf_counter_ns
    goals = contender.convert(problems)
    times, answers = np.empty(len(problems)), np.full(problems.postures.shape, np.nan)
    with no_collector():
        for row, goal in enumerate(goals):
            if row % CALLS_A_MARK == 0:
                mark, used = row, process_time_ns()
            start = clock()
            answer = solve(goal)
            elapsed = clock() - start
            if elapsed > TIME_SLICE_NS:
                elapsed = min(elapsed, process_time_ns() - used - times[mark:row].sum())
                mark, used = row + 1, process_time_ns()
            times[row] = elapsed
            if answer is not None:
                answers[row] = read(answer)
    return times / 1e3, answers


def race(contenders: Sequence[Contender], problems: Problems) -> list[Lap]:
    """Take turns, on new goals each round. A turn starts with untimed calls on the goals before those."""
    turns: list[list[tuple[Array, Array]]] = [[] for _ in contenders]
    warm_up = min(WARM_UP, len(problems) // 10)
    for start in range(0, len(problems), ROUND):
        earlier, present = problems[np.arange(start - warm_up, start)], problems[start : start + ROUND]
        for contender, record in zip(contenders, turns, strict=True):
            time_calls(contender, earlier)
            record.append(time_calls(contender, present))
    laps = []
    for contender, record in zip(contenders, turns, strict=True):
        times, answers = map(np.concatenate, zip(*record, strict=True))
        laps.append(Lap(contender.name, times, ~np.isnan(answers[:, 0]), problems.met(answers)))
    return laps


def lead(
    title: str, ours: Lap, peers: Sequence[Lap], statistic: str, at_least: float | None
) -> Iterator[Figure]:
    """How many times faster we are than the fastest of the peers by this statistic."""
    if not peers:
        print(f"skipped: {title} by {statistic}, for want of a peer", flush=True)
        return
    best = min(peers, key=lambda lap: lap.statistic(statistic))
    theirs, mine = best.statistic(statistic), ours.statistic(statistic)
    yield Figure(
        f"{title} by {statistic}: {mine:.3g} µs, {best.name} {theirs:.3g} µs", theirs / mine, "×", at_least
    )


def seconds(action: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    """The time of one call, or its CPU time if that is less, and what it gave."""
    with no_collector():
        used, start = process_time_ns(), perf_counter_ns()
        result = action(*arguments, **options)
        return min(perf_counter_ns() - start, process_time_ns() - used) / 1e9, result
