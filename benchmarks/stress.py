"""The whole graph under abuse: a crowd of clients while models swap, and SIGKILL at random moments."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.crowd import crowd
from benchmarks.figures import Figure
from benchmarks.kills import kills
from ik_som_ros.models.training import shipped_model_path
from ik_som_ros.nodes.session import Session


def run(quick: bool) -> Iterator[Figure]:
    model = shipped_model_path()
    with tempfile.TemporaryDirectory() as folder:
        with Session() as session:
            yield from crowd(session, model, Path(folder), clients=8, swaps=2 if quick else 10)
        with Session() as session:
            yield from kills(session, model, Path(folder), rounds=1 if quick else 100)
