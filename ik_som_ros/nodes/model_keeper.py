"""Which model is in service: loading, retraining and rolling back, one change at a time."""

from __future__ import annotations

import fcntl
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ik_som_ros.errors import IkSomError, InputError
from ik_som_ros.files import atomic_write, check_file
from ik_som_ros.kernels.jit import COMPILED
from ik_som_ros.kernels.requests import solve_rows
from ik_som_ros.models.archive import MAX_BYTES
from ik_som_ros.nodes.processes import return_free_memory
from ik_som_ros.nodes.running import stopping
from ik_som_ros.solver import Solver

HISTORY = 10
JOB_TIMEOUT_S = 1800.0
_PREFIX = "ik_som_ros-served-"


@dataclass(frozen=True)
class Kept:
    """``copy`` is private, so that overwriting ``source`` changes neither what is served nor a roll-back."""

    copy: Path
    source: Path


class ModelKeeper:
    """Its methods block, and return the fields of a response. ``serve`` gets each new solver, warmed up."""

    def __init__(self, serve: Callable[[Solver, Kept], None]) -> None:
        self._serve = serve
        self._history: list[Kept] = []
        self._numbers = itertools.count()
        _sweep()
        self._folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self._lock = os.open(self._folder, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        os.close(self._lock)

    def start(self, path: str | Path) -> None:
        with self._candidate(path) as kept:
            _copy(kept)
            self._adopt(kept)

    def load(self, path: str, force: bool) -> dict[str, Any]:
        with self._candidate(path) as kept:
            _copy(kept)
            verdict = self._job("vet", kept, force=force)
            if verdict["ok"]:
                self._adopt(kept)
            return verdict

    def retrain(self, samples: str, output: str, report: str, calibration: str) -> dict[str, Any]:
        pairs = Path(samples).expanduser()
        output = output or str(pairs.parent / f"{pairs.stem}-{time.strftime('%Y%m%d-%H%M%S')}.npz")
        _check_destination(output, ".npz")
        if report:
            _check_destination(report, ".html")
        with self._candidate(output) as kept:
            verdict = self._job("learn", kept, samples=samples, report=report, calibration=calibration)
            if verdict["ok"]:
                with atomic_write(kept.source) as file:
                    file.write(kept.copy.read_bytes())
                self._adopt(kept)
                verdict["model"] = str(kept.source)
            return verdict

    def roll_back(self) -> dict[str, Any]:
        if len(self._history) < 2:
            raise InputError("there is no earlier model to go back to")
        self._put_in_service(self._history[-2])
        self._history.pop().copy.unlink()
        return {"success": True, "message": f"serving {self._history[-1].source} as it was when loaded"}

    @contextmanager
    def _candidate(self, source: str | Path) -> Iterator[Kept]:
        """A place for a copy, which is cleared unless the model is adopted. Errors name the user's file."""
        kept = Kept(self._folder / f"{next(self._numbers)}.npz", Path(source).expanduser().absolute())
        try:
            yield kept
        except IkSomError as error:
            raise InputError(_reworded(str(error), kept)) from error
        finally:
            if kept not in self._history:
                kept.copy.unlink(missing_ok=True)

    def _adopt(self, kept: Kept) -> None:
        self._put_in_service(kept)
        self._history.append(kept)
        if len(self._history) > HISTORY + 1:
            self._history.pop(0).copy.unlink()

    def _put_in_service(self, kept: Kept) -> None:
        solver = Solver.load(kept.copy)
        solver.warm_up()
        self._serve(solver, kept)
        return_free_memory()

    def _job(self, name: str, kept: Kept, **job: Any) -> dict[str, Any]:
        verdict = _in_child(name, candidate=str(kept.copy), serving=str(self._history[-1].copy), **job)
        return verdict | {"message": _reworded(verdict["message"], kept)}


def compile_elsewhere(model: str) -> None:
    """Fill an empty kernel cache from a child, as the compiler never gives back the memory that it takes."""
    kernel: Any = solve_rows
    if COMPILED and not any(Path(kernel.stats.cache_path).glob("*solve_rows*.nbi")):
        with suppress(IkSomError):  # The node's own attempt will meet the same fault, and name it.
            _in_child("warm_up", model=model)


def _in_child(name: str, **job: Any) -> dict[str, Any]:
    """The verdict of one of ``model_job``'s jobs."""
    command = [sys.executable, "-m", "ik_som_ros.nodes.model_job", name, json.dumps(job)]
    deadline = time.monotonic() + JOB_TIMEOUT_S
    # One BLAS thread, so that a core is left for requests.
    environment = {"OMP_NUM_THREADS": "1", **os.environ}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as child:
        while not stopping.is_set() and time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                printed = child.communicate(timeout=0.1)[0]
                if child.returncode:
                    raise IkSomError(f"the job on the model ended with code {child.returncode}; see the log")
                return json.loads(printed.splitlines()[-1])
        child.kill()
    raise IkSomError("the node is ending" if stopping.is_set() else f"gave up after {JOB_TIMEOUT_S:g} s")


def _reworded(message: str, kept: Kept) -> str:
    return message.replace(str(kept.copy), str(kept.source))


def _copy(kept: Kept) -> None:
    try:
        shutil.copyfile(check_file(kept.source, MAX_BYTES), kept.copy)
    except OSError as error:
        raise InputError(f"{kept.source}: {error.strerror}") from error


def _check_destination(name: str, suffix: str) -> None:
    path = Path(name).expanduser()
    if path.suffix.lower() != suffix:
        raise InputError(f"cannot write {path}: its name must end in {suffix}")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: its folder is absent or read-only")


def _sweep() -> None:
    """Remove the copies of nodes that were killed. A live node holds the lock on its folder."""
    for folder in {copy.parent for copy in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/*.npz")}:
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
            finally:
                os.close(descriptor)
