import numpy as np
import pytest
from sample_arms import DOWN, UP, joint, planar_arm, solver_of, true_tips, urdf

from ik_som_ros.errors import InputError


def largest_step(path):
    return np.abs(np.diff(path.joints, axis=0)).max()


@pytest.mark.parametrize("seed", [None, UP, DOWN])
def test_a_line_is_followed_smoothly(planar, seed):
    path = planar.line((0.3, -0.15, 0.1), (0.3, 0.15, 0.1), seed=seed)
    assert path.ok and path.failed_at is None and largest_step(path) <= 0.05
    wanted = np.linspace((0.3, -0.15, 0.1), (0.3, 0.15, 0.1), 301)
    assert (
        np.linalg.norm(true_tips(planar_arm(), planar.model.chain, path.joints) - wanted, axis=1).max()
        <= 1e-5
    )
    assert seed is None or (np.sign(path.joints[:, 2]) == np.sign(seed[2])).all()


@pytest.mark.parametrize(
    ("goal", "options", "x"), [("along", {"direction": (0, 0, -1)}, 0.25), ("aim", {}, 2)]
)
def test_paths_of_other_goals(planar, goal, options, x):
    path = planar.line((x, -0.1, 0.05), (x, 0.1, 0.05), goal, **options)
    assert path.ok and largest_step(path) <= 0.05 and path.steps.angle_error.max() <= 1e-4


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """Three joints. With the elbow down, the shoulder meets its limit as the target comes nearer."""
    joints = [joint("0 0 0", "0 0 1", -1, 1), joint("0 0 0", "0 1 0", -1.5, 0.6), joint("0.2 0 0", "0 1 0")]
    return solver_of(urdf(joints, "0.2 0 0"), tmp_path_factory.mktemp("cramped"))


def test_a_branch_that_lasts_is_chosen_over_the_seeds(cramped):
    elbow_down = (0, 0.3, -0.6)
    assert cramped.reach((0.38, 0, 0), elbow_down).joints[2] < 0
    path = cramped.line((0.38, 0, 0), (0.2, 0, 0), seed=elbow_down)
    assert path.ok and (path.joints[:, 2] > 0).all() and largest_step(path) <= 0.05


def test_a_path_that_needs_a_flip_fails_and_names_the_point(cramped):
    path = cramped.line((0.38, 0, 0), (0.2, 0, 0), seed=(0, 0.3, -0.6), follow=True)
    last_x = 0.4 * np.cos(0.6)
    assert path.status == "discontinuous" and path.failed_at == np.ceil((0.38 - last_x) / 0.001)
    assert f"point {path.failed_at}" in path.message and len(path.joints) == path.failed_at


def test_following_stays_put_rather_than_flip(cramped):
    seed = cramped.reach((0.331, 0, 0), (0, 0.3, -0.6)).joints
    result = cramped.solve((0.32, 0, 0), seed=seed, follow=True)
    assert result.status == "discontinuous" and not result.usable
    np.testing.assert_array_equal(result.joints, seed)
    assert cramped.reach((0.32, 0, 0), seed).joints[2] > 0


def test_a_path_that_leaves_the_workspace(planar):
    path = planar.line((0.4005, 0, 0.1), (0.6005, 0, 0.1))
    assert (path.status, path.failed_at) == ("unreachable", 100)
    assert planar.path([(2, 0, 0), (0.3, 0, 0.1)]).failed_at == 0


def test_random_lines_never_jump(planar):
    ends = np.random.default_rng(0).uniform(-0.33, 0.33, (60, 2, 3))
    paths = [planar.line(*pair) for pair in ends]
    assert np.mean([path.ok for path in paths]) > 0.5
    assert max(largest_step(path) for path in paths if len(path.joints) > 1) < 0.25


def test_bad_paths(planar):
    with pytest.raises(InputError, match="target 1"):
        planar.path([(0.3, 0, 0.1), (np.nan, 0, 0)])
    with pytest.raises(InputError, match="step"):
        planar.line((0, 0, 0), (1, 0, 0), step=1e-12)
    with pytest.raises(InputError, match="degrees"):
        planar.path([(0.3, 0, 0.1)], seed=(0, -60, 120, -60, 0))


@pytest.mark.parametrize("step", [1.0, 1e12, np.inf])
def test_a_line_arrives_whatever_its_step(planar, step):
    path = planar.line((0.3, 0, 0.1), (0.3, 0.01, 0.1), step=step)
    np.testing.assert_allclose(planar.fingertip(path.joints[-1]), (0.3, 0.01, 0.1), atol=1e-5)
