"""Answering the IK services from one model: convert, call the solver once, convert back."""

from __future__ import annotations

import math
from array import array
from itertools import pairwise
from time import perf_counter
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectoryPoint

from ik_som_ros.errors import InputError
from ik_som_ros.msg import IkOptions
from ik_som_ros.nodes.frames import Frames, moved, reoriented, turned, xyz, xyzw
from ik_som_ros.nodes.posture import Posture
from ik_som_ros.nodes.tf_adapter import TransformError
from ik_som_ros.solver import Result, Solver, Status
from ik_som_ros.solver.requests import line_points

MAX_BATCH = 200_000
MAX_PATH = 20_000
ANY_CODE = IkOptions.ANY_CODE


class Answers:
    """Each method fills in a response, or raises InputError. It never changes: a swap makes a new one."""

    def __init__(self, solver: Solver, frames: Frames, posture: Posture) -> None:
        self.solver = solver
        self.frames = frames
        self._posture = posture
        self._names = solver.joint_names
        self._seed_of: tuple[Any, np.ndarray | None] = (None, None)
        self.last: tuple[Any, Result] | None = None  # The last single target and its result, for the markers.

    def present(self) -> np.ndarray | None:
        """The posture on joint_states, within the limits: a stray reading is not the caller's fault."""
        angles, seed = self._seed_of
        if angles is not self._posture.angles:
            angles, seed = self._posture.angles, self._posture.of(self._names)
            if seed is not None:
                seed = np.clip(seed, self.solver.model.lower, self.solver.model.upper)
            self._seed_of = angles, seed
        return seed

    def single(self, request: Any, response: Any) -> None:
        options = request.options
        T_base_goal = self.frames.to_base(request.target.header)
        point = moved(T_base_goal, xyz(request.target.point))
        start = perf_counter()
        if _is_plain(request):
            result = self.solver.reach(point, self._seed(options), options.tolerance)
        else:
            result = self.solver.solve(point, **self._single_options(request, T_base_goal))
        response.solve_time = perf_counter() - start
        response.ok = result.ok
        response.usable = result.usable
        response.status = result.status.value
        response.message = result.message
        response.error = result.error
        response.angle_error = result.angle_error
        response.code = result.code
        response.solution.name = self._names
        response.solution.position.frombytes(result.joints.tobytes())
        self.last = point, result

    def solutions(self, request: Any, response: Any) -> None:
        T_base_goal = self.frames.to_base(request.target.header)
        point = moved(T_base_goal, xyz(request.target.point))
        options = self._single_options(request, T_base_goal)
        results = self.solver.solutions(point, **options)
        response.ok = bool(results)
        response.message = f"{len(results)} found" if results else self.solver.solve(point, **options).message
        response.solutions = [JointState(name=self._names, position=r.joints.tolist()) for r in results]
        response.codes = [result.code for result in results]
        response.errors = [result.error for result in results]
        response.angle_errors = [result.angle_error for result in results]

    def batch(self, request: Any, response: Any) -> None:
        points, options = self._many(request, MAX_BATCH)
        batch = self.solver.solve_many(points, **options)
        solved = int(batch.ok.sum())
        response.ok, response.message = solved == len(batch), f"solved {solved} of {len(batch)}"
        response.joint_names = self._names
        response.status_names = [status.value for status in Status]
        response.joints = _packed("d", batch.joints)
        response.solved = _packed("B", batch.ok)
        response.statuses = _packed("B", batch.status_index)
        response.errors = _packed("d", batch.error)
        response.angle_errors = _packed("d", batch.angle_error)
        response.codes = _packed("i", batch.code)

    def path(self, request: Any, response: Any) -> None:
        points, options = self._many(request, MAX_PATH)
        if request.from_seed:
            if options["seed"] is None or options["goal"] == "aim":
                raise InputError("a path from the seed needs a seed, and a goal other than aim")
            points, options["follow"] = np.vstack([self.solver.fingertip(options["seed"]), points]), True
        if not len(points):
            raise InputError("a path needs at least one point")
        points = _joined(points, request.spacing) if request.spacing else points
        start = perf_counter()
        path = self.solver.path(points, **options)
        response.solve_time = perf_counter() - start
        response.ok = response.usable = path.ok
        response.status, response.message = path.status.value, path.message
        if path.failure is not None:
            response.message += f"; that point is {tuple(points[len(path.steps)].round(4).tolist())}"
            response.error, response.angle_error = path.failure.error, path.failure.angle_error
            response.code = ANY_CODE
            return
        response.error, response.angle_error = path.steps.error.max(), path.steps.angle_error.max()
        response.code = path.steps[-1].code
        response.trajectory.joint_names = self._names
        response.trajectory.points = [JointTrajectoryPoint(positions=row) for row in path.joints.tolist()]

    def _seed(self, options: Any) -> Any:
        if not options.seed_names:
            return options.seed or (None if options.cold else self.present())
        if len(options.seed_names) != len(options.seed):
            raise InputError(f"the seed has {len(options.seed)} values for {len(options.seed_names)} names")
        given = dict(zip(options.seed_names, options.seed, strict=True))
        if missing := [name for name in self._names if name not in given]:
            raise InputError(f"the seed lacks {', '.join(missing)}")
        return [given[name] for name in self._names]

    def _options(self, options: Any, T_base_goal: Any, direction: Any, orientation: Any) -> dict[str, Any]:
        return {
            "goal": options.goal or "reach",
            "direction": None if direction is None else turned(T_base_goal, direction),
            "orientation": None if orientation is None else reoriented(T_base_goal, orientation),
            "seed": self._seed(options),
            "tolerance": options.tolerance,
            "angle_tolerance": options.angle_tolerance,
            "code": None if options.code == ANY_CODE else options.code,
            "best_effort": options.best_effort,
            "follow": options.follow,
            "refine": not options.raw,
        }

    def _single_options(self, request: Any, T_base_goal: Any) -> dict[str, Any]:
        """A direction or orientation that the goal has no use for is passed on too, to be refused."""
        direction, orientation = xyz(request.direction), xyzw(request.orientation)
        oriented = request.options.goal == "pose" or any(orientation[:3])
        return self._options(
            request.options,
            T_base_goal,
            direction if any(direction) else None,
            orientation if oriented else None,
        )

    def _many(self, request: Any, limit: int) -> tuple[np.ndarray, dict[str, Any]]:
        if len(request.points) > 3 * limit:
            raise InputError(f"{len(request.points) // 3} points are over the limit of {limit} a request")
        T_base_goal = self.frames.to_base(request.header)
        turns = _rows(request.directions, 3, "directions"), _rows(request.orientations, 4, "orientations")
        direction, orientation = (
            rows[0] if len(rows) == 1 else rows if len(rows) else None for rows in turns
        )
        options = self._options(request.options, T_base_goal, direction, orientation)
        return moved(T_base_goal, _rows(request.points, 3, "points")), options


def refuse(response: Any, error: Exception) -> None:
    """Make any of the services' responses say that the request itself was at fault."""
    response.message = str(error)
    if hasattr(response, "status"):
        response.status = "no_transform" if isinstance(error, TransformError) else "bad_input"
        response.error = response.angle_error = math.nan
        response.code = ANY_CODE


def _is_plain(request: Any) -> bool:
    """Whether the solver's quickest entry point can take it."""
    options, direction, turn = request.options, request.direction, request.orientation
    special = options.code != ANY_CODE or options.follow or options.best_effort or options.raw
    directed = direction.x or direction.y or direction.z or turn.x or turn.y or turn.z
    return options.goal == "reach" and not (special or directed)


def _rows(values: Any, width: int, name: str) -> np.ndarray:
    if len(values) % width:
        raise InputError(f"{name} takes {width} numbers for each, so it cannot hold {len(values)}")
    return np.asarray(values, float).reshape(-1, width)


def _packed(typecode: str, values: np.ndarray) -> array:
    return array(typecode, values.astype(typecode, copy=False).tobytes())


def _joined(corners: np.ndarray, spacing: float) -> np.ndarray:
    """Straight lines through the corners."""
    with np.errstate(all="ignore"):
        count = np.ceil(np.linalg.norm(np.diff(corners, axis=0), axis=1) / spacing).sum()
    if not (spacing > 0 and count < MAX_PATH):
        raise InputError(f"a path needs finite points, and a positive spacing that gives under {MAX_PATH}")
    return np.vstack([corners[:1], *(line_points(a, b, spacing)[1:] for a, b in pairwise(corners))])
