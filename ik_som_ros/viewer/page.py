"""The page: its controls, and what each of them changes."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from contextlib import redirect_stdout
from io import StringIO
from typing import Any

import numpy as np
from viser import ViserServer
from viser.transforms import SO3

from ik_som_ros.errors import InputError
from ik_som_ros.kernels.records import Array
from ik_som_ros.solver import Result, Solver
from ik_som_ros.viewer import readouts, shapes
from ik_som_ros.viewer.workspace import CAPTIONS, Workspace, cube_side

LOOPBACK = "127.0.0.1"
ANY, HIDDEN = "any", "hidden"


class LocalServer(ViserServer):
    """A server that stays on this machine."""

    def __init__(self, port: int) -> None:
        with redirect_stdout(StringIO()):  # its banner
            super().__init__(LOOPBACK, port, "ik-som view", verbose=False)
        self.gui.configure_theme(show_logo=False, show_share_button=False, brand_color=shapes.PRINT)
        self.gui.main_panel.dock_right()
        self.gui.main_panel.set_width(380)

    def request_share_url(self, verbose: bool = True) -> None:
        """Hiding the button is not enough: any client could still ask for a public tunnel."""

    def stop(self) -> None:
        with redirect_stdout(StringIO()):
            super().stop()


class Page:
    """Every browser that opens the server sees and moves the same target."""

    def __init__(self, server: ViserServer, solver: Solver) -> None:
        self._server, self._solver, self._workspace = server, solver, Workspace(solver)
        model = solver.model
        nodes = model.lattice.position.astype(float)
        self._size = size = float(np.ptp(nodes, axis=0).max())
        room = shapes.draw_surroundings(server.scene, model, size)
        shapes.light(server.scene)
        self._up = room[:, 2]
        middle = (nodes.min(axis=0) + nodes.max(axis=0)) / 2
        server.scene.set_up_direction(self._up)
        server.initial_camera.look_at = middle
        server.initial_camera.position = middle + size * room @ (0.7, -1.15, 0.6)
        server.initial_camera.fov = 0.8

        start = np.linalg.norm(nodes - middle - size * room @ (0.25, -0.1, -0.05), axis=1).argmin()
        self._posture = model.lattice.joints[start].astype(float)
        self._add_shapes(nodes[start])
        self._add_controls()
        self._change_goal()
        self._survey()

    def _add_shapes(self, start: Array) -> None:
        scene, size, chain = self._server.scene, self._size, self._solver.model.chain
        self.arm = shapes.Arm(scene, chain) if chain else None
        self.target = scene.add_transform_controls(
            "/target", scale=0.14 * size, line_width=3.5, depth_test=False, position=start.round(3)
        )
        scene.add_icosphere("/target/ball", 0.011 * size, shapes.TARGET)
        self.ray = scene.add_cylinder("/ray", 0.0018 * size, 1.0, shapes.TARGET, visible=False)
        self.cloud = shapes.Cloud(scene, cube_side(self._solver.model), self._up)
        self.target.on_update(_when_moved(self._dragged))

    def _add_controls(self) -> None:
        gui, model = self._server.gui, self._solver.model
        goals = ["reach"] if model.finger_axis is None else ["reach", "aim", "along", "pose"]
        self.goal = gui.add_dropdown("Goal", goals, hint="For along and pose, turn the target by its rings")
        codes = [ANY, *map(str, self._solver.codes if model.chain else ())]
        self.code = gui.add_dropdown("Code", codes, hint="Which way each joint from the third on bends")
        self.point: Any = gui.add_vector3("Target (m)", self.target.position.round(3), step=0.001)
        self.raw = gui.add_checkbox(
            "Unrefined", False, hint="The lattice's one step, or the network's output"
        )
        self.best_effort = gui.add_checkbox("Best effort", False, hint="Favour the position")
        self.answer = gui.add_html("")
        self.measure = gui.add_dropdown(
            "Workspace", [*self._workspace.measures, HIDDEN], hint="Large dots are level with the target"
        )
        self.legend = gui.add_html("")
        actions: list[tuple[Any, Callable[[], None]]] = [
            (self.goal, self._change_goal),
            (self.code, self._solve),
            (self.code, self._survey),
            (self.point, self._typed),
            (self.raw, self._solve),
            (self.best_effort, self._solve),
            (self.measure, self._survey),
        ]
        for control, action in actions:
            control.on_update(_when_moved(action))

    def _dragged(self) -> None:
        self.point.value = tuple(self.target.position.round(3))
        self._solve()

    def _typed(self) -> None:
        self.target.position = self.point.value
        self._solve()

    def _change_goal(self) -> None:
        """A goal with a direction starts from the finger's present one, which it can meet."""
        goal, chain = self.goal.value, self._solver.model.chain
        turns = goal in ("along", "pose")
        self.target.disable_rotations = not turns
        self.target.wxyz = shapes.wxyz_of(chain.frames(self._posture)[-1] if chain and turns else np.eye(3))
        self.raw.visible, self.best_effort.visible = bool(chain) and goal == "reach", turns
        self._solve()

    def _demanded_code(self) -> int | None:
        return None if self.code.value == ANY else int(self.code.value)

    def _request(self) -> dict[str, Any]:
        goal, turn, finger = self.goal.value, SO3(self.target.wxyz), self._solver.model.finger_axis
        return {
            "goal": goal,
            "direction": turn @ np.asarray(finger) if goal == "along" else None,
            "orientation": turn.as_quaternion_xyzw() if goal == "pose" else None,
            "seed": self._posture,
            "code": self._demanded_code(),
            "refine": not (self.raw.visible and self.raw.value),
            "best_effort": self.best_effort.visible and self.best_effort.value,
        }

    def _solve(self) -> None:
        self.cloud.slice_at(self.target.position)
        try:
            result = self._solver.solve(self.target.position, **self._request())
        except InputError as error:
            self.answer.content = readouts.refusal(str(error))
            return
        self._posture = result.joints
        with self._server.atomic():
            self.answer.content = readouts.answer(self._solver.model, result)
            self._draw(result)

    def _draw(self, result: Result) -> None:
        if self.arm:
            self.arm.show(result.joints, result.usable)
        if self.goal.value == "reach":
            self.ray.visible = False
            return
        tip, direction = self._solver.ray(result.joints)
        length = np.linalg.norm(self.target.position - tip) + 0.25 * self._size
        shapes.stretch(self.ray, tip, tip + length * direction)

    def _survey(self) -> None:
        measure = self.measure.value
        self.cloud.root.visible = self.legend.visible = measure != HIDDEN
        if measure != HIDDEN:
            points, errors = self._workspace.errors(measure, self._demanded_code())
            scale = readouts.Scale.of(errors)
            self.legend.content = readouts.legend(CAPTIONS[measure], scale, errors)
            with self._server.atomic():
                self.cloud.show(points, scale.colours(errors))
                self.cloud.slice_at(self.target.position)


def _when_moved(action: Callable[[], None]) -> Callable[[Any], Coroutine[Any, Any, None]]:
    """Act on a browser's changes, not on our own. viser runs coroutines one at a time, in order."""

    async def callback(event: Any) -> None:
        if event.client_id is not None:
            action()

    return callback
