"""Where more pairs are needed, in words."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from ik_som_ros.calibration.corrections import barely_moved
from ik_som_ros.calibration.stages import Grown
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.kinematics.obstacles import Clearance, Obstacles
from ik_som_ros.samples import Samples

PAIRS_A_JOINT = 12
WIDE_GAP = 0.35  # of a joint's travel
IN_STEP = 0.95  # correlation
PROBES = 1000
DOUBTFUL = 2.0  # times the held-out error
SIDES = (("low x", "high x"), ("low y", "high y"), ("low z", "high z"))


def amount(value: float, sliding: bool, digits: int = 0) -> str:
    """A joint's value for people."""
    shown = round(value * 1e3 if sliding else np.degrees(value), digits) + 0.0
    return f"{shown:.{digits}f}{' mm' if sliding else '°'}"


def clear_postures(chain: Chain, obstacles: Obstacles | None) -> np.ndarray:
    """Postures spread over all that the solver may answer with."""
    postures = np.random.default_rng(0).uniform(*chain.span, (PROBES, len(chain.joint_names)))
    clear = Clearance(chain, obstacles).clear(postures)
    return postures[clear] if clear.sum() >= 16 else postures


def joint_notes(chain: Chain, pairs: Samples, probes: np.ndarray, drawn: bool) -> list[str]:
    """Too few pairs, and joints that stood still, kept to part of their travel or moved as one."""
    notes, still = [], barely_moved(chain, pairs.joints)
    if len(pairs) < (enough := PAIRS_A_JOINT * len(still)):
        notes.append(f"{len(pairs)} pairs are few for {len(still)} joints; collect {enough} or more")
    for j, name in enumerate(chain.joint_names):
        if still[j]:
            fate = "its servo is left as drawn" if drawn else "its axis is unknown and it is held there"
            near = amount(np.median(pairs.joints[:, j]), chain.sliding[j])
            notes.append(f"{name} barely moved from {near}, so {fate}; sample it across its travel")
        elif gaps := _gaps(_in_span(chain, pairs.joints, j), probes[:, j]):
            where = " and ".join(
                "from {} to {}".format(*(amount(v, chain.sliding[j]) for v in g)) for g in gaps
            )
            notes.append(f"{name} lacks pairs {where}; sample it there")
    for a, b in combinations(np.flatnonzero(~still), 2):
        if abs(np.corrcoef(pairs.joints[:, a], pairs.joints[:, b])[0, 1]) > IN_STEP:
            notes.append(
                f"{chain.joint_names[a]} and {chain.joint_names[b]} moved in step; move them separately"
            )
    return notes


def _in_span(chain: Chain, joints: np.ndarray, j: int) -> np.ndarray:
    start = chain.span[0][j]
    return start + (joints[:, j] - start) % (2 * np.pi) if chain.wraps[j] else joints[:, j]


def _gaps(sampled: np.ndarray, usable: np.ndarray) -> list[tuple[float, float]]:
    """The two widest stretches without a pair, if together they are much of the travel."""
    low, high = np.percentile(usable, (1, 99))
    marks = np.sort([low, *np.clip(sampled, low, high), high])
    sizes = np.diff(marks) / max(high - low, 1e-9)
    widest = [i for i in np.sort(np.argsort(sizes)[-2:]) if sizes[i] > WIDE_GAP / 2]
    if sizes[widest].sum() <= WIDE_GAP:
        return []
    gaps = [(marks[i], marks[i + 1]) for i in widest]
    return [(gaps[0][0], gaps[-1][1])] if gaps[0][1] == gaps[-1][0] else gaps


def region_notes(
    grown: Grown, pairs: Samples, probes: np.ndarray, tips: np.ndarray, error: float
) -> list[str]:
    """The eighth of the workspace where the fit is least sure, if the held-out ``error`` does not hold there.

    ``tips`` are the fingertips of the ``probes`` in the model's frame.
    """
    fit, belief = grown.fit, grown.belief
    found = fit.linearised(pairs, belief.widths).solve(belief)
    jacobian = fit.corrections.jacobian(
        fit.values, Samples(pairs.joint_names, probes, tips), belief.widths > 0
    )
    doubt = np.sqrt(np.trace(found.doubt(jacobian), axis1=1, axis2=2))
    sides = tips > np.median(tips, axis=0)
    regions = [(sides == side).all(axis=1) for side in np.unique(sides, axis=0)]
    region = max(regions, key=lambda inside: np.median(doubt[inside]))
    worst = np.median(doubt[region])
    if worst < max(DOUBTFUL * error, 1e-4):
        return []
    name = ", ".join(names[int(high)] for names, high in zip(SIDES, sides[region][0], strict=True))
    centre = ", ".join(f"{value:.2f}" for value in np.median(tips[region], axis=0))
    return [f"the pairs say little about the region at {name}, around ({centre}) m, where the miss may be "
            f"{worst * 1e3:.1f} mm or more; sample there"]  # fmt: skip
