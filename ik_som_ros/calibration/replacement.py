"""Whether a candidate model should replace the one in service."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ik_som_ros.calibration.evaluation import evaluate
from ik_som_ros.models.learned import NEVER_WILD, WILD, Study
from ik_som_ros.models.model import Model

STILL_FITS = 1.5  # times its own held-out error: within this, a model still describes the arm
LEAST_GAIN = 0.005  # of the error


@dataclass(frozen=True)
class Verdict:
    replace: bool
    reason: str


def mismatch(candidate: Model, serving: Model) -> str | None:
    """Why clients of ``serving`` would be misled by ``candidate``, or None."""
    if candidate.joint_names != serving.joint_names:
        return f"its joints are {', '.join(candidate.joint_names)}, not {', '.join(serving.joint_names)}"
    if candidate.frame != serving.frame:
        new, old = (model.frame or "an unnamed frame" for model in (candidate, serving))
        cure = "" if candidate.frame else "; give its pairs a frame column, and train it again"
        return f"it would change the frame from {old} to {new}{cure}"
    return None


def judge(candidate: Model, serving: Model) -> Verdict:
    """Score both on the same pairs, where neither has the advantage of having learned them.

    The pairs are the candidate's. While the serving model still fits those, the arm has not changed, so its
    own pairs count too: a candidate that knows one corner does not displace a model of the whole workspace.
    """
    if reason := mismatch(candidate, serving):
        return Verdict(False, reason)
    new, old = _study(candidate), _study(serving)
    if new and new.echo:
        return Verdict(
            False, "there is nothing to learn: its pairs are only the URDF's own forward kinematics"
        )
    if old and old.echo:
        old = None
    studies = [study for study in (new, old) if study]
    if not studies:
        return Verdict(True, "neither model has been measured against the arm")
    errors = [
        np.array([evaluate(model, study.pairs).errors for model in (candidate, serving)]) for study in studies
    ]
    if new and old and np.median(errors[0][1]) > STILL_FITS * np.median(old.errors):
        errors = errors[:1]
    return _compared(*np.hstack(errors))


def _study(model: Model) -> Study | None:
    return model.learned.study if model.learned else None


def _compared(new: np.ndarray, old: np.ndarray) -> Verdict:
    """A pair is left out only if it is wild for both models, so neither can hide its own failures."""
    limit = max(WILD * max(np.median(new), np.median(old)), NEVER_WILD)
    counted = np.minimum(new, old) <= limit
    after, before = new[counted].mean(), old[counted].mean()
    better = bool(after < (1 - LEAST_GAIN) * before)
    figures = f"{after * 1e3:.2f} mm against {before * 1e3:.2f} mm in service, over {counted.sum()} pairs"
    return Verdict(better, f"its mean held-out error is {'lower' if better else 'no lower'}: {figures}")
