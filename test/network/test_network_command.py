import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from sample_arms import chain_of, network_joints, planar_arm, postures, true_tips

from ik_som_ros.cli.main import ik_som
from ik_som_ros.models import network_training
from ik_som_ros.models.model import Model
from ik_som_ros.models.network_training import NetworkSettings
from ik_som_ros.samples import Samples, write_samples
from ik_som_ros.solver import Solver

ARM = planar_arm(**{name: {"lower": -1.5, "upper": 1.5} for name in ("j1", "j2", "j3", "j4")})
POINT = (0.3, 0.1, 0.25)
WITHOUT_SKLEARN = "import sys; sys.modules['sklearn'] = None; from ik_som_ros.cli.main import main; main()"


@pytest.fixture
def train(tmp_path, monkeypatch):
    """``ik-som train --method network``, cut short."""
    brief = partial(NetworkSettings, units=32, samples=8000, steps=500)
    monkeypatch.setattr(network_training, "NetworkSettings", brief)

    def run(*arguments):
        path = tmp_path / "arm.npz"
        words = ["train", "--method", "network", "--urdf", tmp_path / "arm.urdf", "--cells", 16, "-o", path]
        result = CliRunner().invoke(ik_som, list(map(str, [*words, *arguments])), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return path

    return run


def test_a_trained_network_solves_without_the_training_library(train, tmp_path):
    chain = chain_of(ARM, tmp_path)
    path = train()
    command = [
        sys.executable,
        "-c",
        WITHOUT_SKLEARN,
        "solve",
        path,
        *map(str, POINT),
        "--code=6",
        "--raw",
        "--json",
    ]
    answer = json.loads(subprocess.run(command, capture_output=True, text=True, timeout=200).stdout)
    assert (answer["status"], answer["code"]) == ("approximate", 6)
    assert np.allclose(answer["joints"], network_joints(Model.load(path).network, POINT, 6), atol=1e-5)
    assert np.linalg.norm(true_tips(ARM, chain, answer["joints"]) - POINT) == pytest.approx(answer["error"])
    assert answer["error"] < 0.02


def test_a_learned_models_network_follows_the_real_arm(train, tmp_path):
    chain = chain_of(ARM, tmp_path)
    joints, zeros = postures(chain, 60), np.array([0.15, -0.1, 0.1, 0.0, 0.0])
    pairs = Samples(chain.joint_names, joints, true_tips(ARM, chain, joints + zeros), chain.base_frame)
    write_samples(tmp_path / "pairs.csv", pairs)
    solver = Solver.load(train("--samples", tmp_path / "pairs.csv"))
    assert solver.model.learned and solver.model.network
    answers = solver.solve_many(pairs.positions, refine=False).joints
    misses = np.linalg.norm(true_tips(ARM, chain, answers + zeros) - pairs.positions, axis=1)
    drawn = np.linalg.norm(true_tips(ARM, chain, joints) - pairs.positions, axis=1)
    assert np.median(misses) < np.median(drawn) / 4


def test_a_version_1_network_still_answers():
    solver = Solver.load(Path(__file__).parents[1] / "data" / "network_v1.npz")
    for code in (0, 1):
        turn, shoulder, elbow = solver.estimate(POINT, code=code)
        angles = np.array([shoulder, shoulder + elbow])
        out, height = 0.25 * np.cos(angles).sum(), 0.1 - 0.25 * np.sin(angles).sum()
        assert (elbow > 0) == code
        assert np.allclose((out * np.cos(turn), out * np.sin(turn), height), POINT, atol=0.01)
