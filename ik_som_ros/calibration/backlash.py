"""Commands that take up the play in the gears."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike


def compensate(
    present: ArrayLike,
    wanted: ArrayLike,
    backlash: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    last_wanted: ArrayLike | None = None,
) -> np.ndarray:
    """The joints to command, within the limits, so that the shafts come to rest at ``wanted``.

    A shaft trails its command by ``backlash``, so the command overshoots by as much in the direction of
    travel. ``present`` is what the driver reports. ``last_wanted`` is the previous call's ``wanted``: it
    tells where in their play the shafts rest, which decides the direction of a step smaller than the play.
    """
    present, wanted, backlash = (np.asarray(v, dtype=float) for v in (present, wanted, backlash))
    shaft = present if last_wanted is None else np.clip(last_wanted, present - backlash, present + backlash)
    travel = wanted - shaft
    command = np.where(np.abs(travel) > 1e-9, wanted + backlash * np.sign(travel), present)
    return np.clip(command, lower, upper)
