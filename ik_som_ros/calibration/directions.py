"""Which servos turn backwards. That is a fault of the servo map, to be cured there and not learned."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

import numpy as np

from ik_som_ros.calibration.corrections import Corrections
from ik_som_ros.calibration.fitting import Fit, settle
from ik_som_ros.calibration.placement import register
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.samples import Samples

LEAST_PAIRS, MOST_PAIRS = 12, 200
AS_DRAWN = 0.05  # of the arm's length: an error that a printed arm's flaws explain
MOST_SETS = 300  # of joints, the smallest first: every set of 8 joints, or up to three of 12
FINALISTS = 6
CLEARLY = 2.0  # times smaller: what reversing joints must make the error
WORTH_A_JOINT = 1.3  # and what each further joint must gain
TIE = 1.15


def reversed_joints(pairs: Samples, drawing: Chain) -> list[list[str]]:
    """The fewest joints whose reversal makes the drawing fit the pairs, then any set that does as well.

    Sets are tried whole: with two joints reversed, the one reversal that helps most is often a third's.
    Sets tie on a symmetric arm, where reversing both is the same as turning the sensor half round.
    """
    pairs, n = pairs.subset(slice(None, None, len(pairs) // MOST_PAIRS + 1)), len(drawing.joint_names)
    plain = _rough_error(pairs, drawing)
    if len(pairs) < LEAST_PAIRS or plain < AS_DRAWN * drawing.length:
        return []
    sets = [chosen for size in range(1, n + 1) for chosen in combinations(range(n), size)][:MOST_SETS]
    trials = {chosen: _reversed(pairs, drawing, chosen) for chosen in sets}
    rough = {chosen: _rough_error(trial, drawing) for chosen, trial in trials.items()}
    fine = {
        chosen: _fine_error(trials[chosen], drawing)
        for chosen in sorted(sets, key=rough.__getitem__)[:FINALISTS]
    }
    # Both count: a half turn of one joint's zero can stand in for the reversal of others.
    scores = {chosen: np.sqrt(rough[chosen] * fine[chosen]) * WORTH_A_JOINT ** len(chosen) for chosen in fine}
    best = min(scores, key=scores.__getitem__)
    tied = [chosen for chosen in scores if len(chosen) == len(best) and scores[chosen] <= TIE * scores[best]]
    clear = CLEARLY * rough[best] < plain or CLEARLY * fine[best] < _fine_error(pairs, drawing)
    return [[drawing.joint_names[j] for j in chosen] for chosen in sorted(tied)] if clear else []


def _reversed(pairs: Samples, drawing: Chain, chosen: tuple[int, ...]) -> Samples:
    """The pairs with these joints mirrored about zero or mid-range, whichever fits better."""
    flipped = np.isin(np.arange(len(drawing.joint_names)), chosen)
    trials = (
        replace(pairs, joints=np.where(flipped, 2 * about - pairs.joints, pairs.joints))
        for about in (0, np.mean(drawing.span, axis=0))
    )
    return min(trials, key=lambda trial: _rough_error(trial, drawing))


def _rough_error(pairs: Samples, drawing: Chain) -> float:
    return float(np.median(register(pairs.positions, drawing.fingertips(pairs.joints))[1]))


def _fine_error(pairs: Samples, drawing: Chain) -> float:
    """Once the marker and the joints' zeros are fitted, which would otherwise hide a short link's joint."""
    corrections = Corrections(drawing, pairs.joints)
    fit = Fit.uncorrected(corrections, register(pairs.positions, drawing.fingertips(pairs.joints))[0])
    fit, _ = settle(fit, pairs, corrections.widths * corrections.within("placement", "joint zeros"))
    return float(np.median(fit.distances(pairs)))
