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
from ik_som_ros.kernels.records import Array
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.kinematics.codes import Codes
from ik_som_ros.kinematics.obstacles import Clearance
from ik_som_ros.models.model import Model
from ik_som_ros.models.network import MAX_UNITS, Encoding, Network, feed_forward
from ik_som_ros.models.network_library import Library, build_library
from ik_som_ros.models.training import MAX_SAMPLES, Progress, quiet

BATCH = 512
STAGES = 10
FIRST_RATE, LAST_RATE = 6e-3, 6e-5
JOINT_WEIGHT = 0.1
SOFT = 2e-3
DEPTH = 3
GATE = 0.3


@dataclass(frozen=True)
class NetworkSettings:
    units: int = 96  # in each hidden layer
    samples: int = 200_000 if COMPILED else 2000  # postures drawn for the library
    steps: int = 20_000  # of Adam, each on one batch
    use_code: bool = True  # False hides λ from the network, to show what it buys

    def __post_init__(self) -> None:
        bounds = {"units": (1, MAX_UNITS), "samples": (1000, MAX_SAMPLES), "steps": (STAGES, 10_000_000)}
        for name, (least, most) in bounds.items():
            if not least <= getattr(self, name) <= most:
                raise InputError(f"{getattr(self, name)} {name} is outside the limits of {least} to {most}")


def with_network(
    model: Model, settings: NetworkSettings | None = None, *, progress: Progress = quiet
) -> Model:
    """The model with a network trained on its chain, clear of its obstacles. The same call gives the same weights."""
    settings = settings or NetworkSettings()
    if model.chain is None:
        raise ModelError("a network learns from forward kinematics, which a --method som model does not have")
    if find_spec("sklearn") is None:
        raise IkSomError("training a network needs scikit-learn: pip install scikit-learn")
    random = np.random.default_rng(0)
    progress("building the sample library")
    library = build_library(Clearance(model.chain, model.obstacles), settings.samples, random)
    encoding = _encoding(model.chain, settings.use_code, random)
    return replace(model, network=_fit(model.chain, library, encoding, settings, random, progress))


def _encoding(chain: Chain, use_code: bool, random: np.random.Generator) -> Encoding:
    """Ahead is where the arm mostly points with its first joint at mid-range, so that the azimuth wraps behind it."""
    lower, upper = chain.span
    postures = random.uniform(lower, upper, (2000, len(lower)))
    postures[:, 0] = (lower[0] + upper[0]) / 2
    frames = chain.frames(postures[0])
    turn, base = frames[0, :3, :3], frames[0, :3, 3]
    origin = base + turn[:, 2] * (turn[:, 2] @ (frames[1, :3, 3] - base))
    flat = (chain.fingertips(postures) - origin) @ turn[:, :2]
    main = np.linalg.eigh(flat.T @ flat)[1][:, -1]
    ahead = turn[:, :2] @ main * (1 if flat.mean(axis=0) @ main >= 0 else -1)
    aside = np.cross(turn[:, 2], ahead) * np.sign(chain.curves[0, 1])
    axes = np.column_stack([ahead, aside, turn[:, 2]]) / chain.length
    bits, swivels = Codes.of(chain).bits, bool(chain.variables[0] == 0 and not chain.prismatic[0])
    return Encoding(
        origin,
        axes,
        bits[(bits > 0) & use_code],
        (lower + upper) / 2,
        np.where(chain.sliding, chain.length, 1.0),
        swivels,
    )


def _fit(
    chain: Chain,
    library: Library,
    encoding: Encoding,
    settings: NetworkSettings,
    random: np.random.Generator,
    progress: Progress,
) -> Network:
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor
    from threadpoolctl import threadpool_limits

    lessons = _Lessons(chain, library, encoding)
    layers = (settings.units,) * DEPTH
    regressor = MLPRegressor(
        hidden_layer_sizes=layers,
        activation="tanh",
        alpha=0,
        batch_size=BATCH,
        max_iter=1,
        shuffle=False,
        random_state=0,
        warm_start=True,
        beta_2=0.99,
    )
    unchecked = config_context(assume_finite=True)
    # Matrices this small lose time to threads, and one thread makes the sums repeat exactly.
    with threadpool_limits(1), unchecked, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for stage in range(STAGES):
            progress(f"training the network, {100 * stage // STAGES}%")
            regressor.learning_rate_init = LAST_RATE + FIRST_RATE * (1 - stage / (STAGES - 1)) ** 2
            regressor.fit(*lessons.batch(regressor, random))  # only ``fit`` takes up a new rate
            for _ in range(settings.steps // STAGES - 1):
                regressor.partial_fit(*lessons.batch(regressor, random))
    return Network(tuple(regressor.coefs_), tuple(regressor.intercepts_), encoding)


class _Lessons:
    """Batches that make a least-squares learner descend the fingertip's miss instead."""

    def __init__(self, chain: Chain, library: Library, encoding: Encoding) -> None:
        self.inputs = encoding.inputs(library.points, library.codes)
        self.backwards, self.answers = encoding.answers(self.inputs, library.joints)
        velocity = np.empty((*library.joints.shape, 3))
        learning.survey(chain.packed(), library.joints, np.empty_like(library.points), velocity)
        metric = velocity @ velocity.transpose(0, 2, 1) / chain.length**2
        self.metric = (metric + JOINT_WEIGHT**2 * np.eye(len(encoding.units))).astype(np.float32)

    def batch(self, regressor: Any, random: np.random.Generator) -> tuple[Array, Array]:
        rows, n = random.integers(len(self.inputs), size=BATCH), self.answers.shape[1]
        inputs, backwards = self.inputs[rows], self.backwards[rows]
        targets = np.zeros((BATCH, 2 * n + 1), np.float32)
        if hasattr(regressor, "coefs_"):
            targets = feed_forward(inputs, regressor.coefs_, regressor.intercepts_)
        side = np.arange(BATCH)[:, None], n * backwards[:, None] + np.arange(n)
        gap = self.answers[rows] - targets[side]
        slope = np.einsum("ijk,ik->ij", self.metric[rows], gap)
        targets[side] += slope / np.sqrt(np.einsum("ij,ij->i", gap, slope) + SOFT**2)[:, None]
        targets[:, -1] += GATE * (2.0 * backwards - 1 - np.tanh(targets[:, -1]))
        return inputs, targets
