"""Checking the curve that the arm will really travel against a model's obstacles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ik_som_ros.errors import ModelError
from ik_som_ros.files import PathLike
from ik_som_ros.motion.curve import Curve

if TYPE_CHECKING:
    from ik_som_ros.kinematics.obstacles import Clearance

NO_MODEL = "none"  # in place of a model's path: the user's word that there is nothing to check
_CHORD = 0.0005  # rad that the curve may stray from the straight lines that are checked


class Guard:
    """Checks curves through a servo map's joints, which may be more than the model's."""

    def __init__(self, clearance: Clearance, joint_names: Sequence[str]) -> None:
        if absent := [name for name in clearance.chain.joint_names if name not in joint_names]:
            raise ModelError(
                f"the model has the joint {absent[0]}, but the servo map has only {', '.join(joint_names)}"
            )
        self._clearance = clearance
        self._columns = [joint_names.index(name) for name in clearance.chain.joint_names]
        clearance.objection(np.zeros(len(self._columns)))  # compiles now, and not in mid-move

    def objection(self, curve: Curve) -> str | None:
        """What the curve would hit, in words, or None."""
        return self._clearance.objection(np.array(curve.polyline(_CHORD))[:, self._columns])


def read_guard(model_path: PathLike, joint_names: Sequence[str]) -> Guard | None:
    """The guard for a model's obstacles, or None if it has none. Only this loads the compiled kernels."""
    from ik_som_ros.kinematics.obstacles import Clearance
    from ik_som_ros.models.model import Model

    model = Model.load(model_path)
    if model.chain is None or model.obstacles is None:
        return None
    return Guard(Clearance(model.chain, model.obstacles), joint_names)
