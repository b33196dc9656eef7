"""The fixed-size records that kernels read and write, and the constants that they share."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any

MAX_JOINTS = 12
MAX_AXES = 24  # moving joints, mimics included
MAX_BOXES = 32
POSTURES = 128  # stored in each cell of the atlas
PAGE_FINGER, PAGE_QUATERNION, PAGE_JOINTS = 3, 6, 10
PAGE_ROWS = PAGE_JOINTS + MAX_JOINTS
MAX_LAYERS, MAX_UNITS = 8, 1024  # of the network
POINT_INPUTS, AZIMUTH = 9, 8  # how many of its inputs describe the point, and which is the azimuth
UNIT_GROUP = 8  # its layers are padded to a multiple of this
MAX_COORDINATE = 1e9  # metres; squares stay far from overflow
MAX_ANGLE = 1e6  # radians; the sine's range reduction holds to 1e-10 here

REACH, ALONG, POSE, AIM = range(4)
ANY_CODE: Any = np.int64(-1)  # not a literal, for which numba would compile its callees again

# Outcomes. Those from BAD_POINT on are bad input, which Python turns into exceptions.
SOLVED, UNREACHABLE, ORIENTATION, OBSTRUCTED, WRONG_CODE, DISCONTINUOUS, APPROXIMATE, UNCONFIRMED = range(8)
BAD_POINT, BAD_ORIENTATION, BAD_SEED, BAD_TOLERANCE = range(8, 12)


def _record(fields: list[Any]) -> np.dtype[Any]:
    """A structure whose fields read as attributes, compiled or not."""
    return np.dtype((np.record, np.dtype(fields, align=True)))


GRID = _record([("corner", "f8", 3), ("spacing", "f8"), ("cells", "i8", 3)])

NETWORK = _record(
    [
        ("joints", "i8"),  # 0 for a model with no network
        ("width", "i8", MAX_LAYERS + 1),  # the inputs, then each layer's units
        ("origin", "f8", 3),
        ("axes", "f8", (3, 3)),
        ("bit", "i8", MAX_JOINTS),
        ("range", "f8", (2, 2, MAX_JOINTS)),
        ("middle", "f8", MAX_JOINTS),
        ("unit", "f8", MAX_JOINTS),
        ("swivels", "?"),
    ]
)
LAYER = _record([("units", "f4", MAX_UNITS)])

ARM = _record(
    [
        ("joints", "i8"),
        ("axes", "i8"),  # 0 for a model with no kinematics
        ("length", "f8"),
        ("lower", "f8", MAX_JOINTS),
        ("upper", "f8", MAX_JOINTS),
        ("unit", "f8", MAX_JOINTS),  # the travel that counts as one radian
        ("turn", "f8", MAX_JOINTS),  # 2π for a joint that can take equivalent angles, else 0
        ("finger", "f8", 3),
        ("variable", "i8", MAX_AXES),
        ("prismatic", "u1", MAX_AXES),
        ("curve", "f8", (MAX_AXES, 4)),
        ("origin", "f8", (MAX_AXES + 1, 3, 4)),
        # Sag
        ("sags", "?"),
        ("gravity", "f8", 3),
        ("moment", "f8", (MAX_AXES, 3)),
        ("compliance", "f8", MAX_AXES),
        # Configuration codes
        ("bit", "i8", MAX_JOINTS),  # the joint's value in the code; 0 if it has none
        ("straight", "f8", MAX_JOINTS),
        # Obstacles
        ("fenced", "?"),
        ("fence_frame", "f8", (1, 3, 4)),  # from the chain's frame to the obstacles'
        ("floor", "f8"),
        ("boxes", "i8"),
        ("box", "f8", (MAX_BOXES, 2, 3)),
        ("cover", "f8", MAX_AXES),  # the share of the way to the next frame that the capsule's axis runs
        ("radius", "f8", MAX_AXES),  # negative for a link with no capsule
        ("finger_link", "i8"),  # the last link with a length, which tapers to the fingertip
        ("tip_radius", "f8"),
        ("first_rival", "i8", MAX_AXES),  # the nearest later link that this one could hit
        # Seeds
        ("lattice", GRID),
        ("atlas", GRID),
        ("page_zero", "f8", PAGE_ROWS),
        ("page_step", "f8", PAGE_ROWS),
        ("trust", "f8"),  # metres from a node within which a target may be reachable
        ("network", NETWORK),
    ],
)

WORK = _record(
    [
        # The request
        ("kind", "i8"),
        ("point", "f8", 3),
        ("orientation", "f8", 4),  # a unit quaternion (xyzw), or a unit direction
        ("tolerance", "f8"),
        ("angle_tolerance", "f8"),
        ("code", "i8"),
        ("best_effort", "?"),
        ("seeded", "?"),
        ("seed", "f8", MAX_JOINTS),
        # The forward pass
        ("frame", "f8", (MAX_AXES + 1, 3, 4)),  # the last used is the tip's
        ("sag", "f8", MAX_AXES),
        ("capsule", "f8", (MAX_AXES, 2, 3)),
        ("contact", "i8"),
        ("depth", "f8"),
        # The refiner
        ("q", "f8", MAX_JOINTS),
        ("previous", "f8", MAX_JOINTS),
        ("lower", "f8", MAX_JOINTS),
        ("upper", "f8", MAX_JOINTS),
        ("free", "u1", MAX_JOINTS),
        ("step", "f8", MAX_JOINTS),
        ("jacobian", "f8", (MAX_JOINTS, 6)),
        ("residual", "f8", 6),
        ("wanted", "f8", 6),
        ("weight", "f8"),  # metres of position error that count as much as a radian
        ("error", "f8"),
        ("angle_error", "f8"),
        # The search
        ("score", "f4", POSTURES),
        ("rank", "i4", POSTURES),
        ("best", "f8", MAX_JOINTS),
        ("best_cost", "f8"),
        ("kept", "f8", MAX_JOINTS),
        ("spare", "f8", MAX_JOINTS),
        ("nearest", "f8", MAX_JOINTS),
        ("obstructed", "?"),
        ("random", "i8"),
        # A path
        ("first_seed", "f8", MAX_JOINTS),
        ("first_posture", "f8", MAX_JOINTS),
    ],
)

# A record of its own, so that the compiler can hold it in registers.
SYSTEM = _record([("matrix", "f8", (6, 6)), ("vector", "f8", 6)])


class Tables(NamedTuple):
    """A model, laid out for the kernels."""

    arm: Array  # one ARM record
    nodes: Array  # a float32 row a cell: position, then for each joint its angle and its row of the Jacobian
    page_of_cell: Array  # int32, flat
    pages: Array  # the atlas's
    weights: Array  # the network's
