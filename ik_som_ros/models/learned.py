"""What a model knows from measurements of the real arm, beside its chain."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ik_som_ros.errors import ModelError
from ik_som_ros.kernels.records import Array
from ik_som_ros.samples import Samples

WILD = 4.0  # medians: over six standard deviations of noise in three dimensions
NEVER_WILD = 1e-4  # metres


def wild(errors: Array) -> Array:
    """Which errors are far beyond the rest."""
    return errors > max(WILD * float(np.median(errors)), NEVER_WILD)


@dataclass(frozen=True)
class Score:
    """Errors in metres. Only ``tame_rms`` leaves any pair out."""

    count: int = 0
    median: float = 0.0
    mean: float = 0.0
    rms: float = 0.0
    worst: float = 0.0
    wild_count: int = 0
    tame_rms: float = 0.0

    @classmethod
    def of(cls, errors: Array) -> Score:
        tame = errors[~wild(errors)]
        rms, tame_rms = (float(np.sqrt(np.mean(values**2))) for values in (errors, tame))
        median, mean, worst = float(np.median(errors)), float(errors.mean()), float(errors.max())
        return cls(len(errors), median, mean, rms, worst, len(errors) - len(tame), tame_rms)

    def __str__(self) -> str:
        text = f"median {self.median * 1e3:.2f} mm, RMS {self.rms * 1e3:.2f} mm over all {self.count} pairs"
        if self.wild_count:
            text += f" (RMS {self.tame_rms * 1e3:.2f} mm without the {self.wild_count} wild)"
        return text


@dataclass(frozen=True)
class Stage:
    """One step in the growth of the model, with the median leave-one-out error once it is added."""

    name: str
    kept: bool
    error: float


@dataclass(frozen=True, eq=False)
class Study:
    """The evidence for a model, from which it is reported on and compared with another."""

    pairs: Samples  # all of them, or a random choice of very many
    errors: Array  # (N,): of each pair when held out
    drawing_errors: Array | None  # (N,): of the drawing on the same pairs
    stages: tuple[Stage, ...]
    curve: Array  # rows of (pairs used, median error on the others)
    noise: float  # metres an axis that the model leaves unexplained
    echo: bool  # the positions were only the drawing's own forward kinematics

    def __post_init__(self) -> None:
        errors = [self.errors] + ([] if self.drawing_errors is None else [self.drawing_errors])
        whole = all(e.shape == (len(self.pairs),) and np.isfinite(e).all() for e in errors)
        if not (whole and len(self.pairs) and len(self.curve) and self.curve.shape[1:] == (2,)):
            raise ModelError("its held-out errors do not match its pairs")


@dataclass(frozen=True, eq=False)
class Learned:
    sensor_frame: str  # the frame that the pairs named, if it is not the model's own; else ""
    sensor_pose: Array  # (4, 4): takes a point in the sensor's frame to the model's
    backlash: Array  # (n,): shaft = command − backlash × approach
    calibration: str = ""  # fingerprint of the servo calibration under which the pairs were recorded
    after: Score = field(default_factory=Score)  # held out
    before: Score | None = None  # of the drawing, if there is one
    notes: tuple[str, ...] = ()  # what the owner should know or do, a sentence each
    study: Study | None = None

    def __post_init__(self) -> None:
        finite = np.isfinite([*self.sensor_pose.flat, *self.backlash]).all()
        if self.sensor_pose.shape != (4, 4) or not finite or (self.backlash < 0).any():
            raise ModelError("the sensor's pose or the backlash is impossible")
        turn = self.sensor_pose[:3, :3]
        if not np.allclose(turn @ turn.T, np.eye(3), atol=1e-6):
            raise ModelError("the sensor's pose is not rigid")

    @property
    def held_out_error(self) -> float:
        """Metres: the median over all held-out pairs, the sensor's own noise included."""
        return self.after.median

    @property
    def pair_count(self) -> int:
        return self.after.count

    def describe(self) -> list[str]:
        """Lines for ``ik-som info``."""
        lines = [f"held-out error: {self.after}"]
        if self.before:
            lines.append(f"error of the drawing: {self.before}")
        if self.study:
            lines.append(f"learned: {', '.join(stage.name for stage in self.study.stages if stage.kept)}")
        if self.sensor_frame:
            lines.append(f"also takes targets in {self.sensor_frame}")
        return lines + [f"note: {note}" for note in self.notes]
