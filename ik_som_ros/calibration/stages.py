"""Grow the model of an arm, and keep the stages that cross-validation supports."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ik_som_ros.calibration.axes import find_axes
from ik_som_ros.calibration.corrections import Corrections
from ik_som_ros.calibration.fitting import Fit, polish, resized, settle
from ik_som_ros.calibration.placement import register
from ik_som_ros.calibration.regression import Belief, Regression
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.samples import Samples

STAGES = ("placement", "joint zeros", "servo curves", "link geometry", "sag", "backlash", "smooth residual")
# A stage must lower the left-out error by 1 + CAUTION / N standard errors, since the priors were sized on the
# same N pairs and with few of them a small gain is often luck. A large gain needs only one.
CAUTION, LARGE_GAIN = 40.0, 0.2
STUDIED = 1000  # pairs from which the stages are chosen; more only sharpen the values
AXES = -np.eye(3)[::-1]  # down first
FOR_GRAVITY = 250  # pairs that suffice to choose among them
OTHER_GRAVITY = 0.85  # of the left-out error: what another direction of gravity must reach to be believed


@dataclass(frozen=True, eq=False)
class Grown:
    """A fit with the stages that earned their place."""

    fit: Fit
    rows: np.ndarray  # the pairs from which the stages were chosen
    belief: Belief  # about those pairs
    widest: np.ndarray  # the priors' widths before any stage was dropped

    def has(self, stage: str) -> bool:
        return bool(self.belief.widths[self.fit.corrections.within(stage)].any())


def grow(samples: Samples, drawing: Chain | None) -> Grown:
    """The whole of learning: every choice is made from these pairs and the drawing alone."""
    rows = np.sort(np.random.default_rng(0).permutation(len(samples))[:STUDIED])
    pairs = samples.subset(rows)
    fit, belief = _from_drawing(pairs, drawing) if drawing else _from_nothing(pairs)
    widths = _supported(fit.linearised(pairs, belief.widths), belief, fit.corrections)
    fit, final = settle(fit, pairs, widths, adapt=False)
    return Grown(
        fit if len(rows) == len(samples) else polish(fit, samples, widths), rows, final, belief.widths
    )


def _from_drawing(pairs: Samples, drawing: Chain) -> tuple[Fit, Belief]:
    corrections = Corrections(drawing, pairs.joints)
    fit = Fit.uncorrected(corrections, register(pairs.positions, drawing.fingertips(pairs.joints))[0])
    for count in (1, 2):
        fit, _ = settle(fit, pairs, corrections.widths * corrections.within(*STAGES[:count]))
    return _with_everything(fit, pairs, AXES, drawn=True)


def _from_nothing(pairs: Samples) -> tuple[Fit, Belief]:
    """Sag and servo curves hide a joint that moves the tip little, so the axes are then sought again."""

    def grown(chain: Chain, gravities: np.ndarray) -> tuple[Fit, Belief]:
        start = Fit.uncorrected(Corrections(chain, pairs.joints, drawn=False), np.eye(4))
        return _with_everything(start, pairs, gravities, drawn=False)

    first = grown(find_axes(pairs), AXES)
    fit = first[0]
    rigid = fit.at(fit.values * fit.corrections.within("placement")).chain
    straightened = replace(pairs, positions=rigid.fingertips(pairs.joints) + fit.residuals(pairs))
    second = grown(find_axes(straightened, rigid), fit.chain.gravity[None])
    return min(first, second, key=lambda found: _error(found, pairs))


def _with_everything(start: Fit, pairs: Samples, gravities: np.ndarray, drawn: bool) -> tuple[Fit, Belief]:
    """Fit every stage, from each guess at gravity: not every arm stands upright."""
    fits, few = [], pairs.subset(slice(None, None, len(pairs) // FOR_GRAVITY + 1))
    for gravity in gravities:
        corrections = Corrections(
            replace(start.corrections.drawing, gravity=gravity), pairs.joints, drawn=drawn
        )
        widths = corrections.widths.copy()
        corrections.part(widths, "backlash")[np.ptp(pairs.approach, axis=0) == 0] = 0.0
        fits.append(settle(replace(start, corrections=corrections), few, widths))
    errors = [_error(found, few) for found in fits]
    errors[0] *= OTHER_GRAVITY if drawn else 1.0
    fit, belief = fits[int(np.argmin(errors))]
    return (fit, belief) if len(few) == len(pairs) else settle(fit, pairs, belief.widths)


def _error(found: tuple[Fit, Belief], pairs: Samples) -> float:
    fit, belief = found
    errors = left_out_errors(fit.linearised(pairs, belief.widths), belief)
    return float(np.minimum(errors, 3 * np.median(errors)).mean())


def left_out_errors(regression: Regression, belief: Belief) -> np.ndarray:
    return regression.left_out(belief, regression.solve(belief))[0]


def _supported(regression: Regression, belief: Belief, corrections: Corrections) -> np.ndarray:
    """The widths left after dropping, last first, each stage without which left-out pairs do as well."""
    errors = left_out_errors(regression, belief)
    for stage in reversed(STAGES[1:]):
        if (
            stage == "joint zeros"
            and belief.widths[corrections.within("servo curves", "link geometry")].any()
        ):
            continue  # Bent links can mimic a zero at the fingertip, but would misplace the rest of the arm.
        simpler = replace(belief, widths=belief.widths * ~corrections.within(stage))
        for _ in range(2):
            simpler = replace(simpler, widths=resized(corrections, simpler.widths, regression.solve(simpler)))
        without = left_out_errors(regression, simpler)
        gain = belief.weights * (without - errors)
        large = gain.mean() > LARGE_GAIN * np.mean(belief.weights * without)
        if gain.mean() <= (1 if large else 1 + CAUTION / len(gain)) * gain.std() / np.sqrt(len(gain)):
            belief, errors = simpler, without
    return belief.widths
