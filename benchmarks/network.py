"""The network's error with and without the code, its training time, and the lattice beside it."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.arms import Arm, our_arm
from benchmarks.figures import Figure
from benchmarks.ours import contender, verdict
from benchmarks.problems import Problems
from benchmarks.racing import race, seconds
from ik_som_ros.kernels.records import Array
from ik_som_ros.kinematics.codes import Codes
from ik_som_ros.models.model import Model
from ik_som_ros.models.network_training import NetworkSettings, with_network
from ik_som_ros.solver import Solver

LINKS = ((0.25, 0.25), (0.2, 0.2, 0.1), (0.16, 0.14, 0.12, 0.08))  # metres, after joints 2..N
LIMIT = 2.6  # radians each way: wide enough to curl up, and to reach over backwards


def patent_arm(links: tuple[float, ...], folder: Path) -> Arm:
    """Joint 1 is upright, and joints 2..N are parallel and square to it."""
    names = ["base", *(f"link_{j}" for j in range(len(links) + 1)), "tip"]
    origins = ["0 0 0.1", "0 0 0", *(f"{length} 0 0" for length in links)]
    joints = [
        f'<joint name="joint_{j}" type="{"fixed" if names[j + 1] == "tip" else "revolute"}">'
        f'<parent link="{names[j]}"/><child link="{names[j + 1]}"/>'
        f'<origin xyz="{origin}"/><axis xyz="{"0 1 0" if j else "0 0 1"}"/>'
        f'<limit lower="{-LIMIT}" upper="{LIMIT}" effort="1" velocity="1"/></joint>'
        for j, origin in enumerate(origins)
    ]
    bodies = [f'<link name="{name}"/>' for name in names]
    path = folder / f"{len(links)}.urdf"
    path.write_text(f'<robot name="arm">{"".join(bodies + joints)}</robot>')
    return Arm(f"{len(links) + 1} joints", path)


def run(quick: bool) -> Iterator[Figure]:
    """Each arm's two networks train side by side, on a core each, with the same library, layers and steps."""
    settings = NetworkSettings(samples=20_000, steps=1000) if quick else NetworkSettings()
    with TemporaryDirectory() as folder, ProcessPoolExecutor(2) as pool:
        patents = [patent_arm(links, Path(folder)) for links in LINKS]
        for arm in patents[:1] if quick else [*patents, our_arm()]:
            jobs = [
                pool.submit(_train, arm.solver.model, replace(settings, use_code=told))
                for told in (True, False)
            ]
            (took, coded), (_, blind) = (job.result() for job in jobs)
            problems = Problems.at(arm, "reach", arm.postures(2000 if quick else 20_000, seed=1))
            yield Figure(f"{arm.name}: training, library included", took, "s", at_most=120)
            yield from _accuracy(problems, Solver(coded), Solver(blind), arm in patents and not quick)
            yield from _speed(problems[:2000], Solver(coded))


def _train(model: Model, settings: NetworkSettings) -> tuple[float, Model]:
    return seconds(with_network, model, settings)


def _accuracy(problems: Problems, coded: Solver, blind: Solver, targeted: bool) -> Iterator[Figure]:
    """Targets come from uniform postures, unseen in training. Each is asked for with its posture's code."""
    arm, points = problems.arm, problems.points
    codes = Codes.of(arm.chain).code(problems.postures)
    reach = np.linalg.norm(points - arm.chain.frames(arm.middle)[1, :3, 3], axis=1).max()

    def misses(joints: Array) -> Array:
        return 100 * problems.errors(joints)[0] / reach

    raw = misses(_by_code(coded, points, codes, refine=False)[0])
    without = misses(_by_code(blind, points, codes, refine=False)[0]).mean()
    title = f"{arm.name}: raw network"
    yield Figure(
        f"{title}, mean miss of {reach:.2f} m reach", raw.mean(), "%", at_most=0.5 if targeted else None
    )
    yield Figure(f"{title}, median miss", np.median(raw), "%")
    yield Figure(f"{title}, p99 miss", np.percentile(raw, 99), "%")
    yield Figure(f"{title} without the code, mean miss", without, "%")
    yield Figure(
        f"{arm.name}: the code lowers the mean miss by", without / raw.mean(), "×", 5 if targeted else None
    )
    for name, solver in (("raw network", coded), ("lattice's one step", arm.solver)):
        free = solver.solve_many(points, refine=False).joints
        yield Figure(f"{arm.name}: {name}, no code demanded, mean miss", misses(free).mean(), "%")
    joints, claimed = _by_code(coded, points, codes, refine=True)
    met = problems.met(joints) & (Codes.of(arm.chain).code(joints) == codes)
    yield from verdict(f"{arm.name}: refined network, code demanded", claimed, met, 99.9)


def _by_code(solver: Solver, points: Array, codes: Array, refine: bool) -> tuple[Array, Array]:
    joints, claimed = np.empty((len(points), len(solver.joint_names))), np.empty(len(points), bool)
    for code in np.unique(codes).tolist():
        batch = solver.solve_many(points[codes == code], code=code, refine=refine)
        joints[codes == code], claimed[codes == code] = batch.joints, batch.ok
    return joints, claimed


def _speed(problems: Problems, network: Solver) -> Iterator[Figure]:
    title, solvers = f"{problems.arm.name}: reach", {"lattice": problems.arm.solver, "network": network}
    for lap in race([replace(contender(s, "reach"), name=name) for name, s in solvers.items()], problems):
        yield lap.summary(title)
    for name, solver in solvers.items():
        best = min(seconds(solver.solve_many, problems.points, threads=1)[0] for _ in range(5))
        yield Figure(f"{title}, {name}: a target of a batch, on one core", 1e6 * best / len(problems), "µs")
