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
_CHUNK = 100  # lines a call, which bounds memory and lets the control loop run between calls
_SCRAPE = 0.002  # m that an arm may sink on its way out


class Guard:
    """An arm that starts inside an obstacle may move as long as it gets no deeper."""

    def __init__(self, clearance: Clearance, joint_names: Sequence[str]) -> None:
        if absent := [name for name in clearance.chain.joint_names if name not in joint_names]:
            raise ModelError(
                f"the model has the joint {absent[0]}, but the servo map has only {', '.join(joint_names)}"
            )
        self._clearance = clearance
        self._columns = [joint_names.index(name) for name in clearance.chain.joint_names]
        clearance.blocked(np.zeros(len(self._columns)))  # compiles now, and not in mid-move

    def objection(self, curve: Curve) -> str | None:
        """What the curve would hit, in words, or None."""
        samples = np.array(curve.polyline(_CHORD))[:, self._columns]
        chunks = [samples[first : first + _CHUNK + 1] for first in range(0, len(samples) - 1, _CHUNK)]
        contact = next(filter(None, map(self._clearance.blocked_along, chunks)), None)
        return (
            self._objection_to_leaving(chunks) if contact and self._clearance.blocked(samples[0]) else contact
        )

    def _objection_to_leaving(self, chunks: list[np.ndarray]) -> str | None:
        at_start = least = self._clearance.depths(chunks[0][:1])[0]
        for postures in map(self._clearance.sweep, chunks):
            depths = self._clearance.depths(postures)
            so_far = np.minimum.accumulate(np.minimum(depths, least))
            deeper = depths > np.where(so_far > 0, so_far + _SCRAPE, 0.0)
            if deeper.any():
                return self._clearance.blocked(postures[deeper.argmax()])
            least = so_far[-1]
        # Without this, a stream of small moves could each take their 2 mm.
        return self._clearance.blocked(postures[-1]) if depths[-1] > at_start + 1e-9 else None


def read_guard(model_path: PathLike, joint_names: Sequence[str]) -> Guard | None:
    """The guard for a model's obstacles, or None if it has none. Only this loads the compiled kernels."""
    from ik_som_ros.kinematics.obstacles import Clearance
    from ik_som_ros.models.model import Model

    model = Model.load(model_path)
    if model.chain is None or model.obstacles is None:
        return None
    return Guard(Clearance(model.chain, model.obstacles), joint_names)
