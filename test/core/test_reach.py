import os
import subprocess
import sys

import numpy as np
import pytest
from sample_arms import DOWN, PUBLISHED, SMALL, UP, planar_arm, postures, random_arm, solver_of, true_tips

from ik_som_ros.errors import InputError
from ik_som_ros.kinematics.urdf import read_chain
from ik_som_ros.models.training import train_from_chain
from ik_som_ros.solver import Solver


def assert_reaches_everything(text, solver, count=2000):
    chain = solver.model.chain
    targets = chain.fingertips(postures(chain, count))
    batch = solver.reach_many(targets)
    assert batch.ok.mean() >= 0.999
    assert ((chain.lower <= batch.joints) & (batch.joints <= chain.upper)).all()
    misses = np.linalg.norm(true_tips(text, chain, batch.joints[:300]) - targets[:300], axis=1)
    np.testing.assert_allclose(batch.error[:300], misses, atol=1e-11)
    assert (misses[batch.ok[:300]] <= 1e-5).all()


@pytest.mark.parametrize(("name", "base", "tip", "count"), PUBLISHED)
def test_published_arms(shared, name, base, tip, count):
    path = shared / "robots" / f"{name}.urdf"
    assert_reaches_everything(path.read_text(), Solver(train_from_chain(read_chain(path, base, tip), SMALL)))


@pytest.mark.parametrize("count", range(1, 13))
def test_random_arms(tmp_path, count):
    text = random_arm(100 + count, count)
    assert_reaches_everything(text, solver_of(text, tmp_path))


@pytest.mark.parametrize("form", [tuple, list, np.array, np.float32, lambda p: np.repeat(p, 2)[::2]])
def test_points_and_seeds_in_any_form(planar, form):
    result = planar.reach(form([0.25, 0.125, 0.125]), seed=form([0, -1, 2, -1, 0]))
    assert result.ok and result.status == "solved"
    np.testing.assert_array_equal(result.joints, planar.reach((0.25, 0.125, 0.125), (0, -1, 2, -1, 0)).joints)


def test_the_seed_and_earlier_results_are_left_alone(planar):
    seed = UP.copy()
    first = planar.reach((0.25, 0.1, 0.15), seed)
    kept = first.joints.copy()
    planar.reach((0.1, 0.3, 0.2), first.joints)
    np.testing.assert_array_equal(seed, UP)
    np.testing.assert_array_equal(first.joints, kept)


def test_single_batched_and_threaded_answers_are_the_same(planar):
    targets = np.random.default_rng(0).uniform(-0.45, 0.45, (5000, 3))
    batch = planar.reach_many(targets)
    assert 0.2 < batch.ok.mean() < 0.9
    np.testing.assert_array_equal(batch.joints, planar.solve_many(targets[::-1], threads=1).joints[::-1])
    for row in range(0, 5000, 50):
        single = planar.reach(targets[row])
        assert (single.status, single.code) == (batch.status[row], batch.code[row])
        np.testing.assert_allclose(single.joints, batch.joints[row], atol=1e-6)


def test_an_empty_batch(planar):
    assert planar.reach_many([]).joints.shape == (0, 5)


@pytest.mark.parametrize(
    ("target", "distance"), [((10, 0, 0), 9.5005), ((0.501, 0, 0.1), 0.001), ((0, 0, 0.7), 0.1)]
)
def test_out_of_reach_gives_the_nearest_posture(planar, target, distance):
    result = planar.reach(target)
    assert not result.ok and result.status == "unreachable" and "millimetres" not in result.message
    assert result.error == pytest.approx(
        np.linalg.norm(true_tips(planar_arm(), planar.model.chain, result.joints) - target)
    )
    assert result.error == pytest.approx(distance, rel=1e-3)


def test_a_result_is_true_only_if_ok(planar):
    assert planar.reach((0.3, 0, 0.1)) and planar.line((0.3, 0, 0.1), (0.31, 0, 0.1))
    assert not planar.reach((5, 0, 0)) and not planar.line((0.3, 0, 0.1), (5, 0, 0))


def test_millimetres_get_a_hint(planar):
    assert "millimetres" in planar.reach((300, 0, 100)).message


def test_limits_put_a_target_out_of_reach(tmp_path):
    result = solver_of(planar_arm(j1={"lower": -0.5, "upper": 0.5}), tmp_path).reach((0, 0.3, 0.1))
    assert not result.ok and abs(result.joints[0]) <= 0.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (((np.nan, 0, 0),), "nan"),
        (((0, np.inf, 0),), "inf"),
        (((0.3, 0),), "x, y, z"),
        ((np.zeros((3, 1)),), "x, y, z"),
        ((None,), "x, y, z"),
        (("123",), "x, y, z"),
        ((("a", 0, 0),), "numbers"),
        (((0.3, 0, 0.1), (0, 0, 0, 0)), "seed needs 5 values, not 4"),
        (((0.3, 0, 0.1), 0.0), "seed needs 5"),
        (((0.3, 0, 0.1), (0, np.nan, 0, 0, 0)), "seed.*nan"),
        (((0.3, 0, 0.1), (0, -60, 120, -60, 0)), "j3 at 120.*degrees"),
        (((0.3, 0, 0.1), None, 0), "tolerance"),
        (((0.3, 0, 0.1), None, np.nan), "tolerance"),
        (((0.3, 0, 0.1), None, None), "tolerance"),
    ],
)
def test_bad_input_is_named(planar, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        planar.reach(*arguments)


def test_a_bad_row_is_named(planar):
    targets = np.full((9000, 3), 0.2)
    targets[7000, 1] = np.nan
    with pytest.raises(ValueError, match="target 7000"):
        planar.reach_many(targets)


@pytest.mark.parametrize("tolerance", [1e-3, 1e-8, 1e-12])
def test_tolerances(planar, tolerance):
    result = planar.reach((0.25, 0.1, 0.15), tolerance=tolerance)
    assert result.ok and result.error <= tolerance


@pytest.mark.parametrize("seed", [UP, DOWN])
def test_each_seed_keeps_its_elbow(planar, seed):
    assert np.abs(planar.reach((0.3, 0, 0.1), seed + 0.05).joints - seed).max() < 0.1


def test_a_far_seed_keeps_its_code_wherever_that_code_reaches(planar):
    wanted, seeds = (postures(planar.model.chain, 3000, seed) for seed in (1, 2))
    seeds[:, 2:4] = np.copysign(0.4 + 0.8 * np.abs(seeds[:, 2:4]), wanted[:, 2:4])
    batch = planar.reach_many(planar.fingertip(wanted), seeds)
    assert batch.ok.all()
    left = np.flatnonzero(batch.code != [planar.code(seed) for seed in seeds])
    assert len(left) < 100
    for row in left:  # only where keeping the code would have swung some joint a quarter turn further
        swings = [np.abs(joints[row, :4] - seeds[row, :4]).max() for joints in (wanted, batch.joints)]
        assert swings[0] > swings[1] + np.pi / 2


def test_small_steps_make_small_moves(planar):
    joints = planar.reach((0.3, -0.15, 0.1)).joints
    for y in np.linspace(-0.15, 0.15, 301):
        result = planar.reach((0.3, y, 0.1), joints)
        assert result.ok and np.abs(result.joints - joints).max() <= 0.05
        joints = result.joints


@pytest.mark.parametrize("seed", [np.zeros(5), np.full(5, 2.6), np.full(5, -2.65), (0, -np.pi / 2, 0, 0, 0)])
def test_singular_seeds_and_seeds_on_or_past_limits(planar, seed):
    for target in [(0.3, 0, 0.1), (0, 0, 0.4), (-0.3, 0.01, 0.1)]:
        result = planar.reach(target, seed)
        assert result.ok and np.abs(result.joints).max() <= 2.6


@pytest.mark.parametrize(
    ("limits", "start"),
    [
        ({"kind": "continuous"}, 3.1),
        ({"kind": "continuous"}, -40.0),
        ({"lower": -6.28, "upper": 6.28}, 5.5),
        ({"lower": 2, "upper": 5}, 3.1),
    ],
)
def test_joints_take_the_equivalent_angle_nearest_the_seed(tmp_path, limits, start):
    solver = solver_of(planar_arm(j1=limits), tmp_path)
    seed = np.array([start, *UP[1:]])
    for turn in (0.1, -0.9):
        result = solver.reach(solver.fingertip([start + turn, *UP[1:]]), seed)
        assert result.ok and result.joints[0] == pytest.approx(start + turn, abs=1e-3)


def test_the_linear_step_lands_within_millimetres(planar):
    targets = planar.fingertip(postures(planar.model.chain, 200))
    estimates = [planar.estimate(target) for target in targets]
    assert (
        np.linalg.norm(true_tips(planar_arm(), planar.model.chain, estimates) - targets, axis=1).mean()
        < 0.003
    )


def test_without_numba_the_same_source_runs_and_says_so(planar, tmp_path):
    planar.model.save(tmp_path / "arm.npz")
    (tmp_path / "numba.py").write_text("raise ImportError")
    script = (
        "from ik_som_ros.solver import Solver; print(*Solver.load('arm.npz').reach((0.25, 0.1, 0.15)).joints)"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert len(done.stderr.splitlines()) == 1 and "numba" in done.stderr
    np.testing.assert_allclose(
        np.array(done.stdout.split(), float), planar.reach((0.25, 0.1, 0.15)).joints, atol=1e-6
    )


def test_an_oversize_batch_is_refused_before_it_is_copied(planar):
    with pytest.raises(InputError, match="over the limit of 10000000"):
        planar.reach_many(np.broadcast_to((0.3, 0.0, 0.1), (10**14, 3)))


@pytest.mark.parametrize("threads", [-1, 1.5, 10**6])
def test_a_bad_number_of_threads_is_named(planar, threads):
    with pytest.raises(InputError, match=f"threads.*{threads}"):
        planar.solve_many(np.tile((0.3, 0.0, 0.1), (5000, 1)), threads=threads)
