"""The arm as a collecting campaign sees it: moved through the driver, and watched by the collector."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np

from ik_som_ros.collection import tally as why
from ik_som_ros.collection.campaign import ASTRAY_RAD
from ik_som_ros.collection.recorder import Recorder
from ik_som_ros.errors import IkSomError, InputError
from ik_som_ros.msg import ModelInfo
from ik_som_ros.nodes.pointer_links import ArmLink

POLL_S = 0.01


class DrivenArm:
    """Its methods block, so it runs in a worker thread while the node feeds the recorder."""

    def __init__(
        self, link: ArmLink, recorder: Recorder, patience: float, interrupted: Callable[[], bool]
    ) -> None:
        self._link, self._recorder, self._patience, self._interrupted = link, recorder, patience, interrupted

    def posture(self, joint_names: tuple[str, ...]) -> np.ndarray:
        return self._link.posture(ModelInfo(joint_names=joint_names))

    def recorded(self, joint_names: tuple[str, ...]) -> np.ndarray:
        with self._recorder.lock:
            names = self._recorder.pairer.joints.names
            if missing := [name for name in joint_names if name not in names]:
                raise InputError(f"the joints {', '.join(missing)} would move but are not being recorded")
            postures = np.reshape(self._recorder.file.postures, (-1, len(names)))
        return postures[:, [names.index(name) for name in joint_names]]

    def visit(self, joint_names: tuple[str, ...], pose: np.ndarray) -> bool:
        recorder, before = self._recorder, len(self._recorder.file)
        self._check()
        with recorder.lock:
            recorder.expect_move()
        self._link.move(
            ModelInfo(joint_names=joint_names), [pose.tolist()], lambda _: None, self._interrupted
        )
        deadline = time.monotonic() + self._patience
        while len(recorder.file) == before and time.monotonic() < deadline:
            self._check()
            time.sleep(POLL_S)
        with recorder.lock:
            recorder.pairer.decide()
        self._check()
        kept = self.recorded(joint_names)[before:]
        return bool((np.abs(kept - pose).max(axis=1) < ASTRAY_RAD).any())

    def count_blocked(self, poses: int) -> None:
        if poses:
            with self._recorder.lock:
                self._recorder.pairer.tally.rejected[why.OBSTACLE] += poses

    def _check(self) -> None:
        if self._recorder.failure:
            raise IkSomError(self._recorder.failure)
        if self._interrupted():
            raise IkSomError("stopped; the arm holds, and the same goal resumes from here")
