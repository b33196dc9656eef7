"""Train the network on a sample library, with scikit-learn."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from ik_som_ros.errors import IkSomError, InputError, ModelError
from ik_som_ros.kernels import learning
from ik_som_ros.kernels.jit import COMPILED
from ik_som_ros.kernels.records import MAX_UNITS, Array
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.kinematics.codes import Codes
from ik_som_ros.kinematics.obstacles import Clearance
from ik_som_ros.models.model import Model
from ik_som_ros.models.network import Encoding, Network
from ik_som_ros.models.network_library import Library, build_library, ranges_of
from ik_som_ros.models.training import MAX_SAMPLES, Progress, quiet

HIDDEN_LAYERS = 3
BATCH = 512
RATES = 6e-5 + 1.2e-2 * np.linspace(1, 0, 10) ** 2  # Adam's, for each tenth of the steps
JOINT_WEIGHT = 0.2  # a radian off the library's posture counts as this share of the arm's length
SOFTNESS = 2e-3  # of the arm's length: below it the loss is squared, so that it has a slope everywhere
SIDE_WEIGHT = 0.3


@dataclass(frozen=True)
class NetworkSettings:
    units: int = 96  # in each hidden layer
    samples: int = 160_000 if COMPILED else 2000  # postures drawn for the library
    steps: int = 20_000  # of Adam, each on one batch
    use_code: bool = True  # False hides λ from the network, to show what it buys

    def __post_init__(self) -> None:
        bounds = {"units": (1, MAX_UNITS), "samples": (1000, MAX_SAMPLES), "steps": (len(RATES), 10_000_000)}
        for name, (least, most) in bounds.items():
            if not least <= getattr(self, name) <= most:
                raise InputError(f"{getattr(self, name)} {name} is outside the limits of {least} to {most}")


def with_network(
    model: Model, settings: NetworkSettings | None = None, *, progress: Progress = quiet
) -> Model:
    """The model, with a network trained on its chain and obstacles. The same call gives the same weights."""
    settings = settings or NetworkSettings()
    if model.chain is None:
        raise ModelError("a network learns from forward kinematics, which a --method som model does not have")
    if find_spec("sklearn") is None:
        raise IkSomError("training a network needs scikit-learn; run: ik-som install-extras network")
    random = np.random.default_rng(0)
    progress("building the sample library")
    library = build_library(Clearance(model.chain, model.obstacles), settings.samples, random)
    encoding = _encoding(model.chain, settings.use_code, random)
    regressor = _fit(Lessons(model.chain, library, encoding, random), settings, progress)
    return replace(model, network=Network(tuple(regressor.coefs_), tuple(regressor.intercepts_), encoding))


def _encoding(chain: Chain, use_code: bool, random: np.random.Generator) -> Encoding:
    codes = Codes.of(chain)
    ranges = [ranges_of(chain, codes, code) if use_code else chain.span for code in (0, codes.bits.sum())]
    return Encoding(
        *_shoulder_frame(chain, random),
        bits=codes.bits * use_code,
        ranges=np.array(ranges),
        middle=np.mean(chain.span, axis=0),
        units=np.where(chain.sliding, chain.length, 1.0),
        swivels=bool(chain.variables[0] == 0 and not chain.prismatic[0]),
    )


def _shoulder_frame(chain: Chain, random: np.random.Generator) -> tuple[Array, Array]:
    """Ahead is where the arm mostly points with joint 1 at mid-range. Azimuth grows with that joint."""
    lower, upper = chain.span
    postures = random.uniform(lower, upper, (2000, len(lower)))
    postures[:, 0] = (lower[0] + upper[0]) / 2
    frames = chain.frames(postures[0])
    plane, axis, base = frames[0, :3, :2], frames[0, :3, 2], frames[0, :3, 3]
    origin = base + axis * (axis @ (frames[1, :3, 3] - base))
    flat = (chain.fingertips(postures) - origin) @ plane
    main = np.linalg.eigh(flat.T @ flat)[1][:, -1]
    ahead = plane @ main * (1 if flat.mean(axis=0) @ main >= 0 else -1)
    aside = np.cross(axis, ahead) * np.sign(chain.curves[0, 1])
    return origin, np.column_stack([ahead, aside, axis]) / chain.length


def _fit(lessons: Lessons, settings: NetworkSettings, progress: Progress) -> Any:
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor
    from threadpoolctl import threadpool_limits

    regressor = MLPRegressor(
        hidden_layer_sizes=(settings.units,) * HIDDEN_LAYERS,
        activation="tanh",
        alpha=0,
        beta_2=0.99,
        batch_size=BATCH,
        max_iter=1,
        shuffle=False,
        warm_start=True,
        random_state=0,
    )
    # Matrices this small lose time to threads, and one thread makes the sums repeat exactly.
    with threadpool_limits(1), config_context(assume_finite=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for stage, rate in enumerate(RATES):
            progress(f"training the network, {stage / len(RATES):.0%}")
            regressor.set_params(learning_rate_init=rate)
            regressor.fit(*lessons.batch(regressor))  # only ``fit`` takes up a new rate
            for _ in range(settings.steps // len(RATES) - 1):
                regressor.partial_fit(*lessons.batch(regressor))
    return regressor


class Lessons:
    """Batches from the library, with targets that make a least-squares learner descend a better loss.

    The loss is the distance to the library's posture, not squared, so that the few samples beside a jump
    do not outweigh the rest. Each direction counts by how far it moves the fingertip. The side's score has
    a logistic loss. A target of the present output less that loss's gradient gives least squares the same
    gradient.
    """

    def __init__(
        self, chain: Chain, library: Library, encoding: Encoding, random: np.random.Generator
    ) -> None:
        self._random = random
        self._inputs = encoding.inputs(library.points, library.codes)
        self._backwards, self._answers = encoding.answers(self._inputs, library.joints)
        velocity = np.empty((*library.joints.shape, 3))
        learning.survey(chain.packed(), library.joints, np.empty_like(library.points), velocity)
        self._velocity = (velocity / chain.length).astype(np.float32)

    def batch(self, regressor: Any) -> tuple[Array, Array]:
        rows, n = self._random.integers(len(self._inputs), size=BATCH), self._answers.shape[1]
        inputs, backwards, velocity = self._inputs[rows], self._backwards[rows], self._velocity[rows]
        targets = np.zeros((BATCH, 2 * n + 1), np.float32)
        if hasattr(regressor, "coefs_"):
            targets = regressor.predict(inputs)
        side = np.arange(BATCH)[:, None], n * backwards[:, None] + np.arange(n)
        gap = self._answers[rows] - targets[side]
        miss = np.einsum("ijk,ij->ik", velocity, gap)
        slope = np.einsum("ijk,ik->ij", velocity, miss) + JOINT_WEIGHT**2 * gap
        targets[side] += slope / np.sqrt(np.einsum("ij,ij->i", gap, slope) + SOFTNESS**2)[:, None]
        targets[:, -1] += SIDE_WEIGHT * (2.0 * backwards - 1 - np.tanh(targets[:, -1]))
        return inputs, targets
