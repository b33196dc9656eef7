"""Importing a bag, against ``rosbags`` only decoding it; and reading a large pairs file."""

from __future__ import annotations

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rosbags.rosbag2 import Reader

from benchmarks.commands import time_command
from benchmarks.figures import Figure
from benchmarks.recorded_arm import NAMES, TYPES, Recording, fingertips, write_bag
from ik_som_ros.collection.bags.importing import import_bag
from ik_som_ros.samples import Samples, read_samples, write_samples


def run(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        for storage in ("mcap", "sqlite3"):
            yield from _bags(Path(name), storage, 15 if quick else 100, 3 if quick else 5)
        yield from _pairs_file(Path(name) / "pairs.csv", 2000 if quick else 10_000)


def _bags(folder: Path, storage: str, poses: int, repeats: int) -> Iterator[Figure]:
    output, recording = folder / "imported.csv", Recording(10 * poses)
    short = write_bag(folder / f"short_{storage}", Recording(poses).events(), storage)
    long = write_bag(folder / f"long_{storage}", recording.events(), storage)
    import_short, import_long = (partial(import_bag, bag, output) for bag in (short, long))
    decoding, brief, importing = _least_seconds([partial(_decode, long), import_short, import_long], repeats)
    pairs = read_samples(output)
    errors = np.linalg.norm(fingertips(pairs.joints) - pairs.positions, axis=1)
    minutes = recording.count * (recording.rest + recording.move) / 60
    yield Figure(f"{storage}: import a {minutes:.0f}-minute bag", importing, "s")
    command = time_command("import-bag", long, "-o", folder / f"{storage}.csv")
    yield Figure(f"{storage}: the same by ik-som import-bag, start-up included", command, "s")
    yield Figure(
        f"{storage}: import against rosbags only decoding it", importing / decoding, "×", at_most=1.5
    )
    yield Figure(f"{storage}: time for ten times the length", importing / brief, "×", at_most=12)
    yield Figure(f"{storage}: rests that gave a pair", 100 * len(pairs) / recording.count, "%")
    yield Figure(f"{storage}: worst pair, with 1 mm noise and 5% wild readings", errors.max() * 1e3, "mm")
    yield Figure(f"{storage}: peak Python memory, a tenth of the bag", _peak_megabytes(import_short), "MB")
    yield Figure(f"{storage}: peak Python memory, the whole bag", _peak_megabytes(import_long), "MB")


def _pairs_file(path: Path, count: int) -> Iterator[Figure]:
    random, seconds = np.random.default_rng(0), []
    for size in (count, 10 * count):
        joints = random.uniform(-1, 1, (size, len(NAMES)))
        write_samples(
            path, Samples(NAMES, joints, fingertips(joints), "camera", np.arange(size), np.sign(joints))
        )
        seconds += _least_seconds([partial(read_samples, path)], 5)
    yield Figure(f"read {10 * count:,} pairs", seconds[1], "s")
    yield Figure("time for ten times the pairs", seconds[1] / seconds[0], "×", at_most=12)


def _decode(bag: Path) -> None:
    with Reader(bag) as reader:
        for connection, _, data in reader.messages():
            TYPES.deserialize_cdr(data, connection.msgtype)


def _least_seconds(jobs: list[Callable[[], object]], repeats: int) -> list[float]:
    """Each job's least CPU time. They take turns, so that a busy spell slows them alike."""
    least = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = time.process_time()
            job()
            least[index] = min(least[index], time.process_time() - start)
    return least


def _peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
