"""Learn the real arm from pairs, and rebuild the lattice for it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ik_som_ros.calibration import coverage, diagnosis, framing, moves, validation
from ik_som_ros.calibration.evaluation import errors_from, in_order, sliding_names
from ik_som_ros.calibration.framing import Framed, Limits
from ik_som_ros.calibration.placement import register
from ik_som_ros.calibration.stages import STAGES, Grown
from ik_som_ros.errors import InputError
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.kinematics.obstacles import Obstacles
from ik_som_ros.models.learned import Learned, Score, Stage, Study
from ik_som_ros.models.model import Model
from ik_som_ros.models.training import LatticeSettings, Progress, quiet, train_from_chain
from ik_som_ros.samples import Samples

ECHO = (
    "there is nothing to learn: the positions are only the URDF's own forward kinematics; "
    "measure the fingertip with a camera, a tracker or a ruler"
)
MANY_WILD = 0.15  # of the pairs
FAR_BASE = 0.01  # metres
FAR_ZERO = np.radians(20)


@dataclass(frozen=True, eq=False)
class Start:
    """What is known of the arm before any pair. Everything is optional."""

    drawing: Chain | None = None
    limits: Limits | None = None  # by joint name, from the servo map
    obstacles: Obstacles | None = None
    finger_axis: ArrayLike | None = None

    @classmethod
    def of(cls, model: Model, pairs: Samples) -> Start:
        """Start again from what the model was first given, never from what it learned."""
        drawing = model.drawing if model.learned else model.chain
        if drawing:
            obstacles = model.obstacles and replace(model.obstacles, pose=Obstacles.pose)
            return cls(drawing, None, obstacles, model.finger_axis)
        lower, upper = (
            np.minimum(model.lower, pairs.joints.min(axis=0)),
            np.maximum(model.upper, pairs.joints.max(axis=0)),
        )
        axis = model.finger_axis
        if (
            axis is not None and model.chain
        ):  # It is given in the pairs' frame, and the sensor may have moved.
            axis = axis @ register(pairs.positions, model.chain.fingertips(pairs.joints))[0][:3, :3]
        return cls(
            None, dict(zip(model.joint_names, zip(lower, upper, strict=True), strict=True)), None, axis
        )


def retrain(
    samples: Samples,
    start: Start | Model | None = None,
    settings: LatticeSettings | None = None,
    *,
    progress: Progress = quiet,
) -> Model:
    """A new model of the arm that gave ``samples``. What was found is in its ``learned``.

    Raises ``InputError``, with the likely cause, for pairs that are too few or fit no arm.
    """
    earlier = start if isinstance(start, Model) else None
    if isinstance(start, Model):
        samples = in_order(samples, start.joint_names)
        start = Start.of(start, samples) if len(samples) else Start()
    start = start or Start()
    if start.drawing and start.limits is not None:
        start = replace(start, drawing=framing.within(start.drawing, start.limits))
    arm, learned = learn(samples, start, progress)
    # The study's pairs are all in the sensor's last frame, on which an earlier model's finger axis depends.
    axis = (Start.of(earlier, learned.study.pairs) if earlier and learned.study else start).finger_axis
    if axis is None and start.drawing:
        axis = start.drawing.default_finger_axis()
    return train_from_chain(
        arm.chain,
        settings,
        finger_axis=axis,
        knows_finger=False,
        obstacles=arm.obstacles,
        learned=learned,
        drawing=start.drawing,
        progress=progress,
    )


def learn(samples: Samples, start: Start, progress: Progress = quiet) -> tuple[Framed, Learned]:
    """The forward model and its evidence, without a lattice."""
    # On matrices this small, BLAS threads gain nothing, and lose tenfold while other programs want the cores.
    with threadpool_limits(1):
        return _learn(samples, start, progress)


def _learn(samples: Samples, start: Start, progress: Progress) -> tuple[Framed, Learned]:
    drawing = start.drawing
    if drawing:
        samples = replace(in_order(samples, drawing.joint_names), prismatic=sliding_names(drawing))
    elif start.obstacles:
        raise InputError("obstacles need a URDF: pairs alone do not show where the links are")
    diagnosis.check_pairs(samples, drawing)

    progress("fitting the arm")
    samples, grown, moved = moves.from_last_place(samples, drawing)
    rows, pairs = grown.rows, samples.subset(grown.rows)
    if drawing:
        arm = framing.drawn_arm(grown, samples, start.obstacles)
    else:
        arm = framing.found_arm(grown.fit, samples, start.limits)

    progress("checking it on held-out pairs")
    errors = validation.held_out_errors(samples, drawing)
    after, before = Score.of(errors), _drawing_errors(samples, drawing)
    diagnosis.check_fit(samples, after.median, drawing is not None)
    if start.finger_axis is not None and not drawing:
        framing.check_finger(arm.chain, pairs)
    study = _study(grown, pairs, errors[rows], None if before is None else before[rows])
    notes = moved + _notes(grown, arm, pairs, drawing is not None, after) + moves.wild_ending(samples, errors)
    notes = [ECHO] if study.echo else notes
    backlash = np.maximum(grown.fit.backlash, 0.0)
    scored = None if before is None else Score.of(before)
    return arm, Learned(
        arm.sensor_frame, arm.sensor_pose, backlash, samples.calibration, after, scored, tuple(notes), study
    )


def _drawing_errors(pairs: Samples, drawing: Chain | None) -> np.ndarray | None:
    if drawing is None:
        return None
    pose = np.eye(4) if pairs.frame == drawing.base_frame else None
    return errors_from(drawing.fingertips(pairs.joints), pairs.positions, pose)


def _study(grown: Grown, pairs: Samples, errors: np.ndarray, before: np.ndarray | None) -> Study:
    regression = grown.fit.linearised(pairs, grown.widest)
    stages = tuple(
        Stage(name, grown.has(name), error)
        for name, error in zip(STAGES, validation.stage_errors(grown, regression), strict=True)
        if grown.widest[grown.fit.corrections.within(name)].any()
    )
    echo = before is not None and diagnosis.is_echo(pairs, before)
    return Study(
        pairs, errors, before, stages, validation.learning_curve(grown, regression), grown.belief.noise, echo
    )


def _notes(grown: Grown, arm: Framed, pairs: Samples, drawn: bool, score: Score) -> list[str]:
    probes = coverage.clear_postures(arm.chain, arm.obstacles)
    notes = coverage.joint_notes(arm.chain, pairs, probes, drawn)
    notes += coverage.region_notes(grown, pairs, probes, arm.chain.fingertips(probes), score.median)
    if drawn:
        zeros = grown.fit.corrections.part(grown.fit.values, "zero")
        notes += [
            f"{name} stands {np.degrees(abs(zero)):.0f}° from its drawn zero, so its limits guard the wrong "
            "angles; refit its horn or calibrate its servo, then collect again"
            for name, zero, slides in zip(arm.chain.axis_names, zeros, arm.chain.prismatic, strict=True)
            if abs(zero) > FAR_ZERO and not slides
        ]
    drawing = grown.fit.corrections.drawing
    shift = arm.chain.origins[0, :3, 3] - drawing.origins[0, :3, 3]
    if drawn and pairs.frame == drawing.base_frame and np.linalg.norm(shift) > FAR_BASE:
        notes.append(
            f"the arm stands at ({', '.join(f'{1e3 * v:.0f}' for v in shift)}) mm from where it is drawn; "
            f"check that x, y and z were measured from the origin of {pairs.frame}"
        )
    if score.wild_count > MANY_WILD * score.count:
        notes.append(
            f"{score.wild_count} of {score.count} pairs disagree with the rest; "
            "check that the sensor, its marker and the servo horns stayed in place"
        )
    return notes
