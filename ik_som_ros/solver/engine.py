"""Run a request of any kind and size on the kernels."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np
from numpy import empty

from ik_som_ros.errors import InputError
from ik_som_ros.kernels.jit import Function, entry_point
from ik_som_ros.kernels.records import ANY_CODE, BAD_POINT, Array
from ik_som_ros.kernels.requests import RAW, SEEDED, solve_rows
from ik_som_ros.kinematics.codes import Codes
from ik_som_ros.models.model import Model
from ik_som_ros.solver import requests
from ik_som_ros.solver.results import Batch, Context
from ik_som_ros.solver.tables import lay_out

TOLERANCE = 1e-5
ANGLE_TOLERANCE = 1e-4
ROWS_A_TASK = 2048
MAX_THREADS = 1024


class Engine:
    def __init__(self, model: Model) -> None:
        n, grid = len(model.joint_names), model.lattice.grid
        codes = Codes.of(model.chain) if model.chain else Codes(np.zeros(n, np.int64), np.zeros(n), (0,))
        self.model = model
        self.context = Context(codes, grid.spacing * max(grid.rows.shape), model.chain is not None)
        self.tables = lay_out(model, codes)

    @cached_property
    def _rows(self) -> Function:
        rows = empty((0, 3))
        return entry_point(solve_rows, self.tables, rows, rows, rows, 0, 0, 0.0, 0.0, False)

    def run(
        self,
        points: Any,
        goal: str,
        many: bool,
        as_path: bool,
        *,
        direction: Any = None,
        orientation: Any = None,
        seed: Any = None,
        tolerance: float = TOLERANCE,
        angle_tolerance: float = ANGLE_TOLERANCE,
        code: int | None = None,
        best_effort: bool = False,
        follow: bool = False,
        refine: bool = True,
        frame: str | None = None,
        threads: int | None = None,
    ) -> tuple[Batch, int]:
        """The answers, and for a path how many of them it reached."""
        model = self.model
        options = requests.options_of(model, goal, seed is not None, best_effort, follow, refine)
        goals = requests.into_model_frame(
            model, requests.goal_rows(goal, points, direction, orientation, many), frame
        )
        count = len(goals)
        joints = (
            empty((count, len(model.joint_names)))
            if seed is None
            else requests.per_row(seed, "the seed", count, len(model.joint_names))
        )
        settings = (self._check_code(code, refine), *requests.tolerances(tolerance, angle_tolerance), as_path)
        if options & RAW:
            options &= ~SEEDED

        outcomes = empty((count, 3))
        if as_path or count < 2 * ROWS_A_TASK:
            stop = self._rows(self.tables, goals, joints, outcomes, options, *settings) if count else 0
        else:
            stop = self._on_threads(goals, joints, outcomes, (options, *settings), threads)
        if stop < count and outcomes[stop, 0] >= BAD_POINT:
            where = f"target {stop} (from 0): " * many
            raise requests.refusal(
                model, int(outcomes[stop, 0]), goals[stop], joints[stop], settings[1:3], where
            )
        return Batch(joints, outcomes, self.context), stop

    def _on_threads(
        self, goals: Array, joints: Array, outcomes: Array, settings: Any, threads: int | None
    ) -> int:
        def task(start: int) -> int:
            rows = slice(start, start + size)
            done = self._rows(self.tables, goals[rows], joints[rows], outcomes[rows], *settings)
            return start + done if done < len(goals[rows]) else len(goals)

        cores = os.sched_getaffinity(0)
        threads = threads or len(cores)
        if threads not in range(1, MAX_THREADS + 1):
            raise InputError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {threads!r}")
        size = max(ROWS_A_TASK, len(goals) // (8 * threads))
        # Left alone, Linux often keeps new threads on one core for longer than a batch lasts.
        places = cycle([{core} for core in cores] if threads >= len(cores) else [cores])
        with ThreadPoolExecutor(threads, initializer=lambda: os.sched_setaffinity(0, next(places))) as pool:
            return min(pool.map(task, range(0, len(goals), size)))

    def _check_code(self, code: int | None, refine: bool) -> int:
        if code is None:
            return ANY_CODE
        possible = self.context.codes.possible
        if code not in possible:
            raise InputError(
                f"this arm has no configuration code {code!r}; it has {', '.join(map(str, possible))}"
            )
        if self.model.network is None and not (refine and self.model.chain):
            raise InputError(
                "the lattice's estimate cannot follow a configuration code; refine it, or train a network"
            )
        return int(code)
