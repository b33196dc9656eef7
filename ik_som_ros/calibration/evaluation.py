"""Score any model on any pairs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from ik_som_ros.calibration.diagnosis import check_pairs
from ik_som_ros.calibration.placement import LEAST_TO_PLACE, distances_from, register
from ik_som_ros.calibration.stages import grow
from ik_som_ros.errors import InputError
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.models.learned import Score
from ik_som_ros.models.model import Model
from ik_som_ros.samples import Samples
from ik_som_ros.solver import Solver


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each pair's error in metres, and what a reader must know to judge them."""

    errors: np.ndarray
    notes: tuple[str, ...]

    @property
    def score(self) -> Score:
        return Score.of(self.errors)


def evaluate(model: Model, samples: Samples, *, place: bool = False) -> Evaluation:
    """How far each measured fingertip is from where the model expects it.

    Pairs in a frame that the model does not know, or any with ``place``, are first fitted to it rigidly.
    A pair that the model learned from counts with the error that it had when held out.
    """
    pairs, learned, notes = in_order(samples, model.joint_names), model.learned, []
    if model.chain is None:
        note = "the model has no kinematics, so its answers were tried on an arm fitted to these pairs"
        return Evaluation(_landing_errors(model, pairs), (note, *_own_nodes(model, pairs)))
    expected = model.chain.fingertips(pairs.joints - (learned.backlash if learned else 0.0) * pairs.approach)
    pose = None if place else known_pose(model, pairs.frame)
    errors = errors_from(expected, pairs.positions, pose)
    if pose is None:
        notes.append(
            f"{pairs.frame or 'the frame of the pairs'} was first placed where it fits the model best"
        )
    if learned and learned.study:
        held_out = dict(zip(_keys(learned.study.pairs), learned.study.errors, strict=True))
        earlier = np.array([held_out.get(key, np.nan) for key in _keys(pairs)])
        if (seen := ~np.isnan(earlier)).any():
            errors = np.where(seen, earlier, errors)
            notes.append(f"the model learned from {seen.sum()} of these pairs, which count as when held out")
    if learned and learned.calibration and pairs.calibration not in ("", learned.calibration):
        notes.append(
            f"the pairs' servo calibration is {pairs.calibration}, the model's {learned.calibration}"
        )
    return Evaluation(errors, tuple(notes))


def errors_from(expected: np.ndarray, readings: np.ndarray, pose: np.ndarray | None) -> np.ndarray:
    """The distances between the two, with the readings moved by ``pose`` or else by the best pose."""
    if pose is not None:
        return distances_from(pose, readings, expected)
    if len(readings) < LEAST_TO_PLACE:
        raise InputError(f"finding the pairs' frame needs {LEAST_TO_PLACE} pairs, not {len(readings)}")
    return register(readings, expected)[1]


def known_pose(model: Model, frame: str) -> np.ndarray | None:
    """What takes points in ``frame`` to the model's frame, if the model knows."""
    if frame == model.frame:
        return np.eye(4)
    return (
        model.learned.sensor_pose if frame and model.learned and frame == model.learned.sensor_frame else None
    )


def in_order(samples: Samples, joint_names: tuple[str, ...]) -> Samples:
    """The pairs with just these joints, in this order."""
    if missing := [name for name in joint_names if name not in samples.joint_names]:
        raise InputError(f"the pairs lack {', '.join(missing)}; they have {', '.join(samples.joint_names)}")
    columns = [samples.joint_names.index(name) for name in joint_names]
    joints, approach = samples.joints[:, columns], samples.approach[:, columns]
    return replace(samples, joint_names=joint_names, joints=joints, approach=approach)


def sliding_names(chain: Chain) -> tuple[str, ...]:
    """The joints whose column in a file of pairs is a length."""
    return tuple(np.array(chain.joint_names)[chain.sliding].tolist())


def _keys(pairs: Samples) -> list[bytes]:
    return [row.tobytes() for row in np.hstack([pairs.joints, pairs.positions]).round(6) + 0.0]


def _own_nodes(model: Model, pairs: Samples) -> list[str]:
    nodes = {row.tobytes() for row in model.lattice.position}
    count = sum(row.tobytes() in nodes for row in pairs.positions.astype(np.float32))
    return [f"{count} of these pairs are its own nodes, which flatters it; score it on other pairs"] * bool(
        count
    )


def _landing_errors(model: Model, pairs: Samples) -> np.ndarray:
    """A lattice alone predicts no fingertip, so its answers are tried on an arm fitted to the pairs."""
    if pairs.frame != model.frame:
        frames = " and ".join(frame or "an unnamed frame" for frame in (pairs.frame, model.frame))
        raise InputError(
            f"the pairs and the model are in {frames}, and a model with no kinematics cannot be placed"
        )
    check_pairs(pairs, None)
    with threadpool_limits(1):
        arm, solver = grow(pairs, None).fit.chain, Solver(model)
    targets = arm.fingertips(pairs.joints)
    return np.linalg.norm(arm.fingertips(solver.solve_many(targets, refine=False).joints) - targets, axis=1)
