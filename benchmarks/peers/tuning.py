"""Choose each peer's settings for an arm, on goals that the race does not use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import import_module
from types import ModuleType

import numpy as np

from benchmarks.arms import Arm
from benchmarks.figures import Figure
from benchmarks.problems import Problems
from benchmarks.racing import STATISTICS, Contender, Lap, race

ADAPTERS = {
    "reach": ("toolbox", "placo", "optik", "kdl"),
    "pose": ("toolbox", "placo", "optik", "kdl", "cartan", "eaik"),
    "aim": ("mink",),
}
TUNING_SEED = 7001
FINALISTS = 2  # for each statistic
LEAST_SOLVED = 0.95  # giving up is not being fast


@cache
def _adapter(name: str) -> ModuleType | None:
    try:
        return import_module(f"benchmarks.peers.{name}")
    except ImportError as error:
        print(f"skipped: the peer {name}, which is not installed ({error})", flush=True)
        return None


def variants(arm: Arm, kind: str) -> Iterator[list[Contender]]:
    """The settings to try, for each installed peer that takes this arm and kind of goal."""
    for name in ADAPTERS[kind]:
        if adapter := _adapter(name):
            if settings := list(adapter.variants(arm, kind)):
                yield settings
            else:
                print(f"skipped: the peer {name} on {arm.name}, which it does not support", flush=True)


def tuned_peers(arm: Arm, kind: str, quick: bool) -> list[Contender]:
    """Each peer with its best settings by median, by mean and by p99. A quick run tries only the first."""
    if quick:
        return [settings[0] for settings in variants(arm, kind)]
    goals = Problems.at(arm, kind, arm.postures(100 if kind == "aim" else 500, TUNING_SEED))
    heat, final = goals[: len(goals) // 5], goals[len(goals) // 5 :]
    return [
        winner
        for settings in variants(arm, kind)
        for winner in _fastest(_fastest(settings, heat, FINALISTS), final, 1)
    ]


def _fastest(contenders: Sequence[Contender], goals: Problems, places: int) -> list[Contender]:
    laps = race(contenders, goals)
    solved = np.array([min(lap.met.mean(), LEAST_SOLVED) for lap in laps])
    rankings = (np.lexsort(([lap.statistic(name) for lap in laps], -solved)) for name in STATISTICS)
    return [contenders[i] for i in sorted({i for ranking in rankings for i in ranking[:places]})]


def credible(laps: Iterable[Lap]) -> list[Lap]:
    return [lap for lap in laps if lap.met.mean() >= LEAST_SOLVED]


def summaries(title: str, laps: Sequence[Lap]) -> Iterator[Figure]:
    """A line for each contender, at its settings with the best mean."""
    for name in dict.fromkeys(lap.name for lap in laps):
        own = [lap for lap in laps if lap.name == name]
        yield min(credible(own) or own, key=lambda lap: lap.statistic("mean")).summary(title)
