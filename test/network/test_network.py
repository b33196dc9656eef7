import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_arms import (
    DOWN,
    UP,
    chain_of,
    joint,
    network_joints,
    planar_arm,
    postures,
    random_arm,
    solver_of,
    true_tips,
    urdf,
)

from ik_som_ros.errors import IkSomError, InputError, ModelError
from ik_som_ros.kinematics.codes import Codes
from ik_som_ros.kinematics.obstacles import Clearance, Obstacles
from ik_som_ros.models import network_training
from ik_som_ros.models.network import Network
from ik_som_ros.models.network_library import build_library
from ik_som_ros.models.network_training import NetworkSettings, with_network
from ik_som_ros.models.training import train_from_pairs
from ik_som_ros.solver import Solver

BRIEF = NetworkSettings(units=32, samples=8000, steps=900)
TOKEN = NetworkSettings(units=8, samples=1000, steps=20)
REACH = 0.5
THREE = urdf([joint("0 0 0.1", "0 0 1"), joint("0 0 0", "0 1 0"), joint("0.25 0 0", "0 1 0")], "0.25 0 0")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return solver_of(THREE, tmp_path_factory.mktemp("arm")).model


@pytest.fixture(scope="module")
def model(plain):
    return with_network(plain, BRIEF)


def raw(model, points, codes):
    solver = Solver(model)
    return np.array([solver.estimate(point, int(code)) for point, code in zip(points, codes, strict=True)])


def raw_misses(model):
    """By the patent's definition, the code of three joints is the sign of the third."""
    joints = postures(model.chain, 600, seed=7)
    points, codes = true_tips(THREE, model.chain, joints), (joints[:, 2] > 0).astype(int)
    answers = raw(model, points, codes)
    return np.linalg.norm(true_tips(THREE, model.chain, answers) - points, axis=1)


def test_the_code_keeps_the_network_from_averaging_the_elbows(plain, model):
    told, blind = raw_misses(model), raw_misses(with_network(plain, replace(BRIEF, use_code=False)))
    assert told.mean() < 0.02 * REACH
    assert blind.mean() > 3 * told.mean()


def test_it_reaches_over_backwards_where_the_first_joint_cannot_face_the_target(model):
    answer = Solver(model).estimate((-0.1, 0.0, 0.5), code=0)
    assert abs(answer[0]) < 0.2
    assert np.linalg.norm(true_tips(THREE, model.chain, answer)[0] - (-0.1, 0.0, 0.5)) < 0.03


def test_the_solver_serves_it_raw_and_refined(model):
    solver, point = Solver(model), (0.3, 0.1, 0.2)
    for code in (0, 1):
        raw, refined = solver.solve(point, code=code, refine=False), solver.solve(point, code=code)
        assert np.allclose(raw.joints, network_joints(model.network, point, code), atol=1e-5)
        assert np.array_equal(
            solver.solve(point, code=code, refine=False, best_effort=True).joints, raw.joints
        )
        assert raw.usable and not raw.ok and refined.ok
        assert raw.code == refined.code == code
        assert np.abs(raw.joints - refined.joints).max() < 0.1
    points = true_tips(THREE, model.chain, postures(model.chain, 500))
    batch = solver.reach_many(points)
    assert batch.ok.all()
    assert np.linalg.norm(true_tips(THREE, model.chain, batch.joints) - points, axis=1).max() <= 1e-5


@given(point=st.tuples(*[st.floats(-1e3, 1e3)] * 3), code=st.integers(0, 1))
def test_any_point_gets_joints_within_the_limits_and_of_its_code(model, point, code):
    joints = Solver(model).estimate(point, code)
    assert (np.abs(joints) <= 2.6).all()
    assert (joints[2] > 0) == code


def test_a_large_batch_gives_what_single_rows_do(model):
    solver, points = Solver(model), model.chain.fingertips(postures(model.chain, 9000))
    together = solver.solve_many(points, refine=False).joints
    for row in (0, 4095, 4096, 8999):
        assert np.array_equal(together[row], solver.estimate(points[row]))
    assert solver.solve_many(points[:0], refine=False).joints.shape == (0, 3)


@pytest.mark.parametrize("hidden", [(), (1,), (5, 33), (96, 96, 96), (1024, 7), (9,) * 7])
@pytest.mark.parametrize("gain", [0.3, 30])
def test_layers_of_any_size_give_what_numpy_does(model, hidden, gain):
    random, sizes = np.random.default_rng(len(hidden)), (12, *hidden, 7)
    weights = [random.normal(0, rows**-0.5, (rows, units)) for rows, units in pairwise(sizes)]
    biases = tuple(random.normal(0, 0.3, units) for units in sizes[1:])
    network = Network((gain * weights[0], *weights[1:]), biases, model.network.encoding)
    points, codes = random.uniform(-0.4, 0.4, (40, 3)), random.integers(2, size=40)
    expected = [network_joints(network, *row) for row in zip(points, codes, strict=True)]
    assert np.allclose(raw(replace(model, network=network), points, codes), expected, atol=5e-5)


def nearest_the_middle(point, code):
    """Joints 2 to 4 of the test arm: the best of all closed-form solutions, over the finger's pitch."""
    signs, pitch = np.where(code & np.array([4, 2]), 1, -1), np.linspace(-np.pi, np.pi, 20_000)
    wrist = np.copysign(np.hypot(*point[:2]), point[0]) + 1j * (0.1 - point[2]) - 0.1 * np.exp(1j * pitch)
    elbow = signs[0] * 2 * np.arccos(np.minimum(np.abs(wrist) / 0.4, 1))
    shoulder = np.angle(wrist * np.exp(-0.5j * elbow))
    joints = np.column_stack([shoulder, elbow, np.angle(np.exp(1j * (pitch - shoulder - elbow)))])
    offsets = joints - [0, *(1.3 * signs)]
    feasible = (np.abs(wrist) <= 0.4) & (np.abs(offsets) <= [1.001, 1.301, 1.301]).all(axis=1)
    return joints[np.where(feasible, offsets**2 @ [0.1, 1, 1], np.inf).argmin()]


def test_the_library_has_one_posture_for_each_point_and_code(tmp_path):
    text = planar_arm(j1={"lower": -1, "upper": 1}, j2={"lower": -1, "upper": 1})
    chain = chain_of(text, tmp_path)
    library = build_library(Clearance(chain, None), 20_000, np.random.default_rng(0))
    assert np.allclose(true_tips(text, chain, library.joints[::50]), library.points[::50])
    assert np.array_equal(library.codes, (library.joints[:, 2:4] > 0) @ [4, 2])
    assert (library.joints >= chain.lower).all() and (library.joints <= chain.upper).all()
    rows = slice(None, None, 100)
    best = np.array(list(map(nearest_the_middle, library.points[rows], library.codes[rows])))
    assert np.mean(np.abs(library.joints[rows, 1:4] - best).max(axis=1) < 0.15) > 0.9


def test_the_library_keeps_clear_of_obstacles(tmp_path):
    chain = chain_of(planar_arm(), tmp_path)
    clearance = Clearance(chain, Obstacles(floor=0.0))
    library = build_library(clearance, 4000, np.random.default_rng(0))
    assert clearance.clear([UP, DOWN]).tolist() == [True, False]
    assert clearance.clear(library.joints).all() and len(library.joints) > 1000


@pytest.mark.parametrize(("seed", "count"), [(1, 2), (2, 4), (3, 7), (4, 12)])
def test_any_arm_trains_and_its_postures_survive_the_encoding(tmp_path, seed, count):
    model = with_network(solver_of(random_arm(seed, count), tmp_path).model, TOKEN)
    chain, encoding = model.chain, model.network.encoding
    library = build_library(Clearance(chain, None), 1000, np.random.default_rng(1))
    assert np.array_equal(Codes.of(chain).code(library.joints), library.codes)
    inputs = encoding.inputs(library.points, library.codes)
    backwards, answers = encoding.answers(inputs, library.joints)
    outputs = np.column_stack([answers, answers, backwards - 0.5])
    for point, code, output in list(zip(library.points, library.codes, outputs, strict=True))[::25]:
        parrot = Network((np.zeros((inputs.shape[1], len(output))),), (output,), encoding)
        decoded = raw(replace(model, network=parrot), [point], [code])
        assert np.allclose(chain.fingertips(decoded), point, atol=1e-5)
    assert Solver(model).reach_many(library.points[::20]).ok.mean() > 0.95


def test_training_repeats_exactly_and_shows_progress(plain):
    stages = []
    first, second = with_network(plain, TOKEN, progress=stages.append), with_network(plain, TOKEN)
    assert all(map(np.array_equal, first.network.weights, second.network.weights))
    assert len(first.network.weights) == 4
    assert "library" in stages[0] and stages[-1].endswith("90%")


@pytest.mark.parametrize(
    "damage",
    [
        lambda n: replace(n, weights=(), biases=()),
        lambda n: replace(n, weights=n.weights[1:]),
        lambda n: replace(n, weights=n.weights + (np.eye(7),) * 5, biases=n.biases + (np.zeros(7),) * 5),
        lambda n: replace(n, weights=n.weights[:-1], biases=n.biases[:-1]),
        lambda n: replace(n, weights=(n.weights[0].T, *n.weights[1:])),
        lambda n: replace(n, weights=(n.weights[0] * np.nan, *n.weights[1:])),
        lambda n: replace(n, biases=(n.biases[0] + 1e30, *n.biases[1:])),
        lambda n: replace(n, biases=(n.biases[0].astype(int), *n.biases[1:])),
        lambda n: replace(n.encoding, axes=np.eye(2)),
        lambda n: replace(n.encoding, bits=n.encoding.bits / 2),
        lambda n: replace(n.encoding, ranges=n.encoding.ranges * np.inf),
    ],
)
def test_damage_is_refused(model, damage):
    with pytest.raises(ModelError, match="network"):
        damage(model.network)


def test_another_arms_network_is_refused(model, tmp_path):
    with pytest.raises(ModelError, match="different joints"):
        replace(solver_of(planar_arm(), tmp_path).model, network=model.network)


def test_what_cannot_be_trained_says_why(plain, monkeypatch):
    joints = postures(plain.chain, 200)
    with pytest.raises(ModelError, match="forward kinematics"):
        with_network(train_from_pairs(plain.joint_names, joints, plain.chain.fingertips(joints)))
    with pytest.raises(InputError, match="0 units"):
        NetworkSettings(units=0)
    monkeypatch.setattr(network_training, "find_spec", lambda name: None)
    with pytest.raises(IkSomError, match="install-extras network"):
        with_network(plain)


def test_it_serves_without_numba(model, tmp_path):
    model.save(tmp_path / "arm.npz")
    program = (
        "import sys; sys.modules['numba'] = None; from ik_som_ros.solver import Solver; "
        "s = Solver.load(sys.argv[1]); s.warm_up(); "
        "assert 'millimetres' in s.reach((300, 0, 0)).message; print(*s.estimate((0.3, 0.1, 0.2), 1))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "arm.npz"], text=True)
    expected = network_joints(model.network, (0.3, 0.1, 0.2), 1)
    assert np.allclose(np.array(printed.split(), float), expected, atol=1e-5)
