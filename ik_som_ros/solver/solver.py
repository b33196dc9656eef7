"""The solver's public face."""

from __future__ import annotations

from typing import Any

from numpy import array, empty, eye
from numpy.typing import ArrayLike

from ik_som_ros.errors import InputError
from ik_som_ros.files import PathLike
from ik_som_ros.kernels.jit import entry_point
from ik_som_ros.kernels.records import AIM, ALONG, BAD_POINT, POSE, REACH, SOLVED, Array
from ik_som_ros.kernels.requests import RAW, SEEDED, reach_plainly, solve_one
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.models.model import Model
from ik_som_ros.solver import requests
from ik_som_ros.solver.engine import ANGLE_TOLERANCE, TOLERANCE, Engine
from ik_som_ros.solver.results import Batch, Path, Result

_MALFORMED = (TypeError, ValueError, OverflowError, AttributeError)


class Solver:
    """Inverse kinematics for one model, in metres and radians. It never changes, so threads may share it.

    A goal that cannot be met is a result. Bad input raises ``InputError``, a ``ValueError``.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.joint_names = list(model.joint_names)
        self._engine = Engine(model)
        self._tables, self._context = self._engine.tables, self._engine.context
        self.codes = self._context.codes.possible
        self._count = n = len(model.joint_names)
        self._one = entry_point(
            solve_one, self._tables, empty(n), 0, 0.0, 0.0, 0.0, 0.0, (0.0,) * 5, last_optional=True
        )
        self._plainly = entry_point(reach_plainly, self._tables, empty(n), 0.0, 0.0, 0.0, 0.0)
        self._has_finger = model.finger_axis is not None

    @classmethod
    def load(cls, path: PathLike) -> Solver:
        return cls(Model.load(path))

    def warm_up(self) -> None:
        """Load, or on first use compile, every kernel that a request can reach."""
        self.solve_many(self.model.lattice.position[:1])
        self._context.codes.code(self.model.lattice.joints[0])
        if self.model.chain:
            self.fingertip(self.model.lattice.joints[0])
            requests.quaternion_of(eye(3))

    # ``reach`` and ``_direct`` hand ordinary arguments straight to the kernel, which checks the numbers.
    # Anything unusual or refused goes on to ``solve``, which handles it or words the error.

    def reach(self, point: Any, seed: Any = None, tolerance: float = TOLERANCE) -> Result:
        """Put the fingertip on ``point``. With a seed, stay on its branch wherever that branch gets there."""
        try:
            x, y, z = point if type(point) is tuple or type(point) is list else point.tolist()
            result = Result()
            result._context = self._context
            if seed is None:
                result.joints = joints = empty(self._count)
                result.error = error = self._plainly(self._tables, joints, x, y, z, tolerance)
                if error >= 0.0:
                    result.ok, result._outcome, result.angle_error = True, SOLVED, 0.0
                    return result
            else:
                result.joints = joints = array(seed, float)
            if seed is None or joints.shape == (self._count,):
                options = REACH if seed is None else SEEDED
                outcome, result.error, result.angle_error = self._one(
                    self._tables, joints, options, x, y, z, tolerance, None
                )
                if outcome < BAD_POINT:
                    result.ok, result._outcome = not outcome, outcome
                    return result
        except _MALFORMED:
            pass
        return self.solve(point, seed=seed, tolerance=tolerance)

    def _direct(self, kind: int, point: Any, turn: Any, seed: Any, tolerance: float, angle: float) -> Result:
        try:
            x, y, z = point if type(point) is tuple or type(point) is list else point.tolist()
            values = turn if type(turn) is tuple or type(turn) is list else turn.tolist()
            values = (*values, angle) if kind == POSE else (*values, 0.0, angle)
            joints = empty(self._count) if seed is None else array(seed, float)
            fits = len(values) == 5 and (seed is None or joints.shape == (self._count,))
            if fits and (self._has_finger or kind == RAW):
                options = kind if seed is None else kind | SEEDED
                result = Result()
                outcome, result.error, result.angle_error = self._one(
                    self._tables, joints, options, x, y, z, tolerance, values
                )
                if outcome < BAD_POINT:
                    result.ok, result._outcome = not outcome, outcome
                    result.joints = joints
                    result._context = self._context
                    return result
        except _MALFORMED:
            pass
        goal, extras = {
            RAW: ("reach", {"refine": False}),
            AIM: ("aim", {}),
            ALONG: ("along", {"direction": turn}),
            POSE: ("pose", {"orientation": turn}),
        }[kind]
        return self.solve(point, goal, seed=seed, tolerance=tolerance, angle_tolerance=angle, **extras)

    def aim(
        self,
        point: Any,
        seed: Any = None,
        tolerance: float = TOLERANCE,
        angle_tolerance: float = ANGLE_TOLERANCE,
    ) -> Result:
        """Make the finger's ray pass through ``point``, near or far, preferring an outstretched arm."""
        return self._direct(AIM, point, (0.0, 0.0, 0.0), seed, tolerance, angle_tolerance)

    def reach_along(
        self,
        point: Any,
        direction: Any,
        seed: Any = None,
        tolerance: float = TOLERANCE,
        angle_tolerance: float = ANGLE_TOLERANCE,
    ) -> Result:
        """Put the fingertip on ``point`` with the finger along ``direction``."""
        return self._direct(ALONG, point, direction, seed, tolerance, angle_tolerance)

    def reach_pose(
        self,
        point: Any,
        quat_xyzw: Any,
        seed: Any = None,
        tolerance: float = TOLERANCE,
        angle_tolerance: float = ANGLE_TOLERANCE,
    ) -> Result:
        """Give the tip frame a full pose. Solved whenever a posture is found within both tolerances."""
        return self._direct(POSE, point, quat_xyzw, seed, tolerance, angle_tolerance)

    def estimate(self, point: ArrayLike, code: int | None = None) -> Array:
        """Unrefined joints: the lattice's one linear step, or the network's output if the model has one."""
        if code is None:
            return self._direct(RAW, point, (0.0, 0.0, 0.0), None, TOLERANCE, ANGLE_TOLERANCE).joints
        return self.solve(point, code=code, refine=False).joints

    def solve(self, point: ArrayLike, goal: str = "reach", **options: Any) -> Result:
        """One goal of any kind, with the options of ``solve_many``."""
        return self._engine.run(point, goal, False, False, **options)[0][0]

    def reach_many(self, points: ArrayLike, seed: Any = None, tolerance: float = TOLERANCE) -> Batch:
        """``reach`` for each row of ``points``, on every core."""
        return self.solve_many(points, seed=seed, tolerance=tolerance)

    def solve_many(self, points: ArrayLike, goal: str = "reach", **options: Any) -> Batch:
        """Independent goals: "reach", "aim", "along" (with ``direction``) or "pose" (with ``orientation``).

        ``direction``, ``orientation`` (xyzw) and ``seed`` take one value for all, or a row for each point.
        Also ``tolerance`` and ``angle_tolerance``; ``code``, a configuration code to demand; ``best_effort``,
        to accept the nearest posture; ``follow``, to fail rather than leave the seed's branch;
        ``refine=False``, for the raw estimate; ``frame``, that of the goals; ``threads``, by default all.
        """
        return self._engine.run(points, goal, True, False, **options)[0]

    def solutions(self, point: ArrayLike, goal: str = "reach", **options: Any) -> list[Result]:
        """One solution for each configuration code that meets the goal, in the order of the codes."""
        self._chain("listing solutions")
        results = (self.solve(point, goal, **(options | {"code": code})) for code in self.codes)
        return [result for result in results if result.ok]

    def path(self, points: ArrayLike, goal: str = "reach", **options: Any) -> Path:
        """One continuous joint path through the points, on a branch that lasts: the seed's, if it does."""
        self._chain("a path")
        if options.get("best_effort") or not options.get("refine", True):
            raise InputError("a path is exact or fails: it takes neither best effort nor a raw estimate")
        batch, met = self._engine.run(points, goal, True, True, **options)
        steps = Batch(batch.joints[:met], batch._outcomes[:met], self._context)
        return Path(steps, batch[met] if met < len(batch) else None)

    def line(
        self, start: ArrayLike, end: ArrayLike, goal: str = "reach", *, step: float = 1e-3, **options: Any
    ) -> Path:
        """``path`` along a straight line, with points at most ``step`` apart."""
        return self.path(requests.line_points(start, end, step), goal, **options)

    def fingertip(self, joints: ArrayLike) -> Array:
        """The position, by the model, for one posture or rows of them."""
        return self._chain("a fingertip position").fingertips(joints)

    def ray(self, joints: ArrayLike) -> tuple[Array, Array]:
        """The fingertip's position and the finger's direction."""
        requests.check_finger(self.model, "ray")
        tip = self._chain("a ray").frames(joints)[..., -1, :3, :]
        return tip[..., 3], tip[..., :3] @ self.model.finger_axis

    def pose(self, joints: ArrayLike) -> tuple[Array, Array]:
        """The tip frame's position and quaternion (xyzw)."""
        requests.check_finger(self.model, "pose")
        tip = self._chain("a pose").frames(joints)[..., -1, :3, :]
        return tip[..., 3], requests.quaternion_of(tip[..., :3])

    def code(self, joints: ArrayLike) -> int:
        """The configuration code λ of one posture."""
        postures = self._chain("a configuration code").postures(joints)
        if len(postures) != 1:
            raise InputError(f"code takes one posture, not {len(postures)}")
        return int(self._context.codes.code(postures)[0])

    def _chain(self, need: str) -> Chain:
        if self.model.chain is None:
            raise InputError(
                f"{need} needs kinematics, which a model trained with --method som does not have"
            )
        return self.model.chain
