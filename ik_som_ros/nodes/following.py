"""Following a moving target without ever changing branch."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from ik_som_ros.nodes.frames import as_point, moved, xyz
from ik_som_ros.nodes.pointer_links import ArmLink, IkLink, NotDone
from ik_som_ros.srv import SolveIk

# After a pause this long something else may have moved the arm, so its posture is the seed again.
PAUSE_S = 1.0


class Following:
    """The first target may take the arm to any branch. Later ones are solved on that branch, or skipped."""

    def __init__(self, ik: IkLink, arm: ArmLink) -> None:
        self._ik = ik
        self._arm = arm
        self.restart()

    def restart(self) -> None:
        """Let the next target choose the branch."""
        self._joints: Any = None
        self._sent_at = -math.inf

    def step(self, target: Any, goal: str, deadline: float, interrupted: Callable[[], bool]) -> None:
        """Send the arm towards one target, unless the monotonic ``deadline`` passes first."""
        info, frames = self._ik.model()
        posture = self._arm.posture(info)
        request = SolveIk.Request()
        request.target.point = as_point(moved(frames.to_base(target.header), xyz(target.point)))
        request.options.goal = goal
        request.options.follow = self._joints is not None
        request.options.seed = (
            self._joints if time.monotonic() - self._sent_at < PAUSE_S else posture.tolist()
        )
        answer = self._ik.solve(request, max(deadline - time.monotonic(), 0.0))
        if not answer.usable:
            raise NotDone(answer.status, answer.message)
        if time.monotonic() < deadline and not interrupted():
            self._arm.stream(info, answer.solution.position)
            self._joints, self._sent_at = answer.solution.position, time.monotonic()
