"""The whole story on the simulated arm: it misses, collects pairs, retrains, swaps the model and lands."""

from __future__ import annotations

import signal
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from ik_som_ros.action import Collect, PointAt
from ik_som_ros.calibration.placement import register
from ik_som_ros.errors import IkSomError
from ik_som_ros.models.model import Model
from ik_som_ros.models.training import shipped_model_path
from ik_som_ros.nodes.frames import as_point, moved, xyz
from ik_som_ros.nodes.session import Session
from ik_som_ros.nodes.simulation import start_simulation
from ik_som_ros.solver import Solver
from ik_som_ros.srv import Retrain

TARGETS = np.array(
    [
        (0.30, -0.20, 0.45),
        (0.48, -0.15, 0.85),
        (0.20, -0.55, 0.45),
        (0.30, -0.25, 1.10),
        (0.45, -0.05, 0.60),
        (0.15, -0.65, 0.85),
        (0.15, -0.30, 0.25),
        (0.40, -0.45, 0.70),
        (0.25, -0.50, 1.05),
        (0.33, -0.20, 0.72),
    ]
)
SPEED = 10.0


@dataclass(frozen=True)
class Story:
    seed: int = 0
    pairs: int = 150
    targets: int = len(TARGETS)
    visits: int = 5  # to each of two targets, for the repeatability


@click.command()
@click.option(
    "--seed", default=Story.seed, type=click.IntRange(0, 2**31 - 1), help="Which printed arm to simulate."
)
@click.option(
    "--pairs", default=Story.pairs, type=click.IntRange(20, 10_000), help="How many pairs to collect."
)
@click.option("--picture", type=click.Path(dir_okay=False, path_type=Path), help="Draw the result as a PNG.")
def main(seed: int, pairs: int, picture: Path | None) -> None:
    """Run the real ROS nodes on a simulated printed arm, and teach it its own shape."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        print("Preparing the shipped arm's model (the first run also compiles the solver)", flush=True)
        model = shipped_model_path()
        Solver.load(model).warm_up()
        with tempfile.TemporaryDirectory() as folder, Session() as session:
            tell_story(session, model, Path(folder, "pairs.csv"), Story(seed, pairs), picture)
    except IkSomError as error:
        sys.exit(f"error: {error}")


def tell_story(session: Session, model: Path, file: Path, story: Story, picture: Path | None) -> None:
    started, targets, pairs = time.monotonic(), TARGETS[: story.targets], story.pairs
    start_simulation(session, model, SPEED, seed=story.seed, tracker_rate=100.0)
    session.start("collector", output=file, listen=False, max_lag=0.05, still_time=0.1)
    _say(f"Started the IK service, pointer, collector, servo driver and simulated arm, at {SPEED:g}× speed")

    _say("\n1. Pointing by the drawing, with the tracker placed where it flatters the drawing most")
    first = [_point(session, target) for target in targets]
    before = _report(targets, first, register(_seen(first), targets)[0])
    repeatability = _repeatability(session, targets, story.visits)
    _say(f"   Sent back to the same postures, it repeats to {repeatability * 1e3:.1f} mm, backlash included")

    _say(f"\n2. Collecting {pairs} joint/fingertip pairs")
    _succeed(session, Collect, "collect", Collect.Goal(pairs=pairs), _Progress(), timeout=60.0 + 2 * pairs)

    _say("\n3. Retraining, while the IK service goes on answering")
    answer = session.call(Retrain, "retrain", Retrain.Request(samples=str(file)), timeout=600.0)
    if not answer.ok:
        raise IkSomError(f"the new model was refused: {answer.message}")
    _say(f"   Swapped the model, as {answer.message}")

    _say("\n4. Pointing by the learned model")
    learned = Model.load(answer.model)
    assert learned.learned is not None
    second = [_point(session, target) for target in targets]
    after = _report(targets, second, learned.learned.sensor_pose)
    means = [np.linalg.norm(misses, axis=1).mean() * 1e3 for misses in (before, after)]
    _say(
        f"\nMean miss: {means[0]:.1f} mm before, {means[1]:.1f} mm after. The arm's own repeatability: "
        f"{repeatability * 1e3:.1f} mm. (Simulated; {time.monotonic() - started:.0f} s.)"
    )
    if picture:
        from ik_som_ros.nodes.demo_picture import draw

        draw(picture, learned, np.array(second[1].solution.position), targets, before, after, repeatability)


def _say(text: str) -> None:
    print(text, flush=True)


class _Progress:
    """Prints each quarter of the collection once."""

    def __init__(self) -> None:
        self._quarters = 0

    def __call__(self, feedback: Any) -> None:
        if int(4 * feedback.progress) > self._quarters:
            self._quarters = int(4 * feedback.progress)
            _say(f"   {feedback.status.pairs} pairs on disk, {feedback.status.rejected} rejected")


def _succeed(
    session: Session, kind: Any, name: str, goal: Any, feedback: Any = None, timeout: float = 60.0
) -> Any:
    result = session.finish(session.send_goal(kind, name, goal, feedback), timeout).result
    if not result.ok:
        raise IkSomError(f"{name} failed: {result.message}")
    return result


def _point(session: Session, target: np.ndarray, measure: bool = True) -> Any:
    goal = PointAt.Goal(measure=measure)
    goal.target.point = as_point(target)
    goal.options.cold = True  # The same target then always gets the same posture.
    return _succeed(session, PointAt, "point_at", goal)


def _seen(results: list[Any]) -> np.ndarray:
    return np.array([xyz(result.fingertip.point) for result in results])


def _report(targets: np.ndarray, results: list[Any], T_base_tracker: np.ndarray) -> np.ndarray:
    """Print each target's row, and return the misses as vectors."""
    misses = moved(T_base_tracker, _seen(results)) - targets
    _say(f"   {'target (m)':<20} {'solve time':>10} {'measured miss':>15}")
    for target, result, miss in zip(targets, results, np.linalg.norm(misses, axis=1), strict=True):
        place = " ".join(f"{value:6.2f}" for value in target)
        _say(f"   {place} {result.solve_time * 1e6:7.0f} µs {miss * 1e3:12.1f} mm")
    return misses


def _repeatability(session: Session, targets: np.ndarray, visits: int) -> float:
    """The mean distance of landings from their centre, with one posture approached from several sides."""
    distances = []
    for index in (0, -1):
        landings = []
        for other in np.delete(targets, index, axis=0)[:visits]:
            _point(session, other, measure=False)
            landings.append(_point(session, targets[index]))
        seen = _seen(landings)
        distances.append(np.linalg.norm(seen - seen.mean(axis=0), axis=1))
    # Landings lie nearer to their own mean than to the true centre, by this factor.
    return float(np.mean(distances) / np.sqrt(1 - 1 / visits))


if __name__ == "__main__":
    main()
