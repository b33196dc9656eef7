from itertools import product

import numpy as np
import pytest
from sample_arms import planar_arm, true_tips

from ik_som_ros.errors import InputError
from ik_som_ros.models.model import Model
from ik_som_ros.models.training import LatticeSettings, train_from_pairs
from ik_som_ros.solver import Solver


def test_a_node_holds_a_real_posture_and_its_jacobian(planar):
    lattice, chain = planar.model.lattice, planar.model.chain
    rows = slice(None, None, 40)
    joints = lattice.joints[rows].astype(float)
    np.testing.assert_allclose(true_tips(planar_arm(), chain, joints), lattice.position[rows], atol=1e-6)
    assert np.median(np.linalg.norm(lattice.position - lattice.centre, axis=1)) < 0.05 * lattice.grid.spacing
    nudge = np.array([1e-4, -2e-4, 1e-4])
    moved = true_tips(planar_arm(), chain, joints + lattice.jacobian[rows] @ nudge) - lattice.position[rows]
    assert np.median(np.linalg.norm(moved - nudge, axis=1)) < 0.05 * np.linalg.norm(nudge)


def test_a_node_serves_its_own_cell_and_empty_cells_inherit(planar):
    lattice = planar.model.lattice
    np.testing.assert_array_equal(lattice.grid.rows[tuple(lattice.index.T)], np.arange(len(lattice.index)))
    nearest = np.linalg.norm(lattice.index, axis=1).min()
    assert np.linalg.norm(lattice.index[lattice.grid.rows[0, 0, 0]]) == nearest


def joint_grid(chain, counts):
    middles = (chain.lower + chain.upper) / 2
    axes = [m + np.radians(10) * (np.arange(c) - (c - 1) / 2) for m, c in zip(middles, counts, strict=True)]
    return np.array(list(product(*axes)))


@pytest.fixture(scope="module")
def pairs(arm_chain):
    joints = joint_grid(arm_chain, (13, 10, 8, 5, 4))
    return joints, arm_chain.fingertips(joints)


@pytest.fixture(scope="module")
def som(arm_chain, pairs, tmp_path_factory):
    path = tmp_path_factory.mktemp("som") / "som.npz"
    train_from_pairs(arm_chain.joint_names, *pairs).save(path)
    return Solver(Model.load(path))


def mean_miss(chain, solver):
    targets = chain.fingertips(joint_grid(chain, (12, 9, 7, 4, 3)))
    batch = solver.reach_many(targets)
    assert not batch.ok.any() and (batch.status == "unconfirmed").all() and np.isnan(batch.error).all()
    return np.linalg.norm(chain.fingertips(batch.joints) - targets, axis=1).mean()


def test_one_step_from_pairs_alone(arm_chain, som):
    assert mean_miss(arm_chain, som) < 0.0024


def test_wild_readings_do_not_become_nodes(arm_chain, pairs):
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 0.001, pairs[1].shape) + rng.normal(0, 0.3, pairs[1].shape) * (
        rng.random((20800, 1)) < 0.05
    )
    assert (
        mean_miss(arm_chain, Solver(train_from_pairs(arm_chain.joint_names, pairs[0], pairs[1] + noise)))
        < 0.004
    )


def test_pairs_alone_do_not_guess_far_from_the_samples(som, pairs):
    result = som.reach((3, 0, 0))
    assert result.status == "unreachable" and not result.usable
    assert np.abs(pairs[0] - result.joints).max(axis=1).min() < 1e-6
    assert som.reach(pairs[1][5000]).usable


@pytest.mark.parametrize("count", [30, 150, 1000])
def test_sparse_pairs_call_an_estimate_usable_only_where_it_lands_near(arm_chain, count):
    postures = np.random.default_rng(0).uniform(*arm_chain.span, (count + 5000, 5))
    points = arm_chain.fingertips(postures)
    solver = Solver(train_from_pairs(arm_chain.joint_names, postures[:count], points[:count]))
    batch = solver.reach_many(points[count:])
    misses = np.linalg.norm(arm_chain.fingertips(batch.joints) - points[count:], axis=1)[batch.usable]
    assert len(misses) > count and np.median(misses) < 0.02 and np.percentile(misses, 95) < 0.05


def test_a_target_just_out_of_reach_does_not_swing_the_arm(arm_chain, som, pairs):
    targets = pairs[1] + np.random.default_rng(0).normal(0, 0.05, pairs[1].shape)
    batch = som.reach_many(targets)
    misses = np.linalg.norm(arm_chain.fingertips(batch.joints) - targets, axis=1)[batch.usable]
    assert misses.max() < 0.25


@pytest.mark.parametrize(
    "call", [lambda s: s.fingertip(np.zeros(5)), lambda s: s.aim((1, 0, 0)), lambda s: s.path([(0, 0, 0)])]
)
def test_pairs_alone_refuse_what_needs_kinematics(som, call):
    with pytest.raises(InputError, match=r"URDF|kinematics"):
        call(som)


def test_unusable_pairs():
    moving = np.random.default_rng(0).random((50, 3))
    for joints, positions, cause in [
        (moving[:5], moving[:5], "too few"),
        (moving, 0 * moving, "never moves"),
        (0 * moving, moving, "no joint moves"),
        (moving, moving * np.nan, "NaN"),
    ]:
        with pytest.raises(InputError, match=cause):
            train_from_pairs(("a", "b", "c"), joints, positions)


def test_the_lattices_size_is_limited():
    with pytest.raises(InputError, match="2 to 128"):
        LatticeSettings(cells=5000)
