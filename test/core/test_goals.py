from dataclasses import replace

import numpy as np
import pytest
from sample_arms import SMALL, UP, angle_between, planar_arm, postures, random_arm, solver_of, true_poses
from scipy.spatial.transform import Rotation

from ik_som_ros.errors import InputError
from ik_som_ros.models.learned import Learned
from ik_som_ros.models.training import train_from_chain
from ik_som_ros.solver import Solver

ARMS = {"planar": planar_arm(), **{f"random{count}": random_arm(200 + count, count) for count in (4, 6, 8)}}


@pytest.fixture(scope="module", params=ARMS)
def arm(request, tmp_path_factory):
    """A solver, its independent forward pass, and 400 poses that it can take."""
    text = ARMS[request.param]
    solver = solver_of(text, tmp_path_factory.mktemp("arm"))

    def poses(rows):
        return true_poses(text, solver.model.chain, rows)

    return solver, poses, poses(postures(solver.model.chain, 400))


def turn_between(first, second):
    return (
        Rotation.from_matrix(first[:, :3, :3]).inv() * Rotation.from_matrix(second[:, :3, :3])
    ).magnitude()


def test_reach_along(arm):
    solver, poses, wanted = arm
    directions = wanted[:, :3, :3] @ solver.model.finger_axis
    results = [solver.reach_along(p, 3 * d) for p, d in zip(wanted[:, :3, 3], directions, strict=True)]
    assert all(result.ok for result in results)
    got = poses([result.joints for result in results])
    assert np.linalg.norm((got - wanted)[:, :3, 3], axis=1).max() <= 1e-5
    assert angle_between(got[:, :3, :3] @ solver.model.finger_axis, directions).max() <= 1e-4


@pytest.mark.parametrize(
    ("decimals", "tolerance", "angle"), [(15, 1e-5, 1e-4), (6, 1e-5, 1e-4), (3, 1e-3, 0.01)]
)
def test_reach_pose_exact_and_rounded(arm, decimals, tolerance, angle):
    solver, poses, wanted = arm
    points, quaternions = (
        wanted[:, :3, 3].round(decimals),
        Rotation.from_matrix(wanted[:, :3, :3]).as_quat().round(decimals),
    )
    results = [
        solver.reach_pose(p, q, None, tolerance, angle) for p, q in zip(points, quaternions, strict=True)
    ]
    assert all(result.ok for result in results)
    got = poses([result.joints for result in results])
    assert np.linalg.norm(got[:, :3, 3] - points, axis=1).max() <= tolerance
    assert turn_between(got, Rotation.from_quat(quaternions).as_matrix()).max() <= angle


def test_a_pose_that_needs_nearly_all_of_both_tolerances(planar):
    rng = np.random.default_rng(3)
    points, quaternions = planar.pose(postures(planar.model.chain, 500))
    shifts, turns = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in rng.normal(size=(2, 500, 3)))
    quaternions = (Rotation.from_rotvec(0.97e-4 * turns) * Rotation.from_quat(quaternions)).as_quat()
    assert planar.solve_many(points + 0.97e-5 * shifts, "pose", orientation=quaternions).ok.all()


def test_aim_near_and_far(arm):
    solver, poses, wanted = arm
    distances = np.geomspace(0.02, 1000, len(wanted))[:, None]
    targets = wanted[:, :3, 3] + distances * (wanted[:, :3, :3] @ solver.model.finger_axis)
    results = [solver.aim(target) for target in targets]
    assert all(result.ok for result in results)
    got = poses([result.joints for result in results])
    fingers, sights = got[:, :3, :3] @ solver.model.finger_axis, targets - got[:, :3, 3]
    assert angle_between(fingers, sights).max() <= 1e-4
    assert np.linalg.norm(np.cross(fingers, sights), axis=1).max() <= 1.0001e-5


@pytest.mark.parametrize("seed", [None, (0, -1.3, 2.5, 2.0, 0), (-2.5, 0, 0, 0, 0)])
def test_aim_prefers_an_outstretched_arm(planar, seed):
    result = planar.aim((3, 1, 0.5), seed)
    tip, finger = planar.ray(result.joints)
    assert result.ok and finger @ (3, 1, 0.5) > 0
    assert np.linalg.norm(tip - (0, 0, 0.1)) > 0.38


def test_aiming_at_a_moving_point_moves_little(planar):
    first = planar.aim((3, 1, 0.5))
    assert np.abs(planar.aim((3, 1.02, 0.5), first.joints).joints - first.joints).max() < 0.02


def test_a_finger_pointing_down(planar):
    result = planar.reach_along((0.25, 0, 0.05), (0, 0, -1), seed=UP)
    np.testing.assert_allclose(result.joints[:4], (0, -1.0771, 1.7594, 0.8885), atol=1e-3)


def test_an_impossible_orientation_is_blamed(planar):
    result = planar.reach_pose((0.25, 0.1, 0.15), (0, 0, 0, 1))
    assert not result.ok and not result.usable
    assert result.status == "orientation_unreachable" and "orientation" in result.message
    assert planar.reach_pose((0.52, 0, 0.1), (0, 0, 0, 1)).status == "unreachable"
    assert planar.reach_pose((3, 0, 0.1), (0, 0, 0, 1)).status == "unreachable"


def test_best_effort_keeps_the_position_and_reports_both_errors(planar):
    result = planar.solve((0.25, 0.1, 0.15), "pose", orientation=(0, 0, 0, 1), best_effort=True)
    assert result.status == "approximate" and result.usable and not result.ok
    assert result.error < 1e-5
    assert result.angle_error == pytest.approx(np.arctan2(0.1, 0.25), abs=1e-3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda s: s.reach_pose((0.3, 0, 0.1), (0, 0, 0, 0)), "quaternion.*length 1"),
        (lambda s: s.reach_pose((0.3, 0, 0.1), (0, 0, 0, 2)), "quaternion.*length 1"),
        (lambda s: s.reach_pose((0.3, 0, 0.1), (0, 0, 1)), "4 values"),
        (lambda s: s.reach_along((0.3, 0, 0.1), (0, 0, 0)), "direction.*zero"),
        (lambda s: s.reach_along((0.3, 0, 0.1), (0, 0, 0, 1)), "3 values"),
        (lambda s: s.aim((np.nan, 0, 0)), "nan"),
        (lambda s: s.aim((1, 0, 0), angle_tolerance=-1), "tolerance"),
        (lambda s: s.solve((0.3, 0, 0.1), "wave"), "the goals are"),
        (lambda s: s.solve((0.3, 0, 0.1), direction=(1, 0, 0)), "takes no direction"),
        (lambda s: s.solve((0.3, 0, 0.1), frame="camera"), "unknown frame 'camera'.*l0"),
        (lambda s: s.solve((0.3, 0, 0.1), follow=True), "seed"),
    ],
)
def test_bad_goals_are_named(planar, call, cause):
    with pytest.raises(InputError, match=cause):
        call(planar)


def test_directions_are_refused_when_the_finger_is_unknown(planar):
    solver = Solver(replace(planar.model, finger_axis=None))
    assert solver.reach((0.3, 0, 0.1)).ok
    with pytest.raises(InputError, match="finger's direction"):
        solver.aim((1, 0, 0))


def test_every_goal_on_a_sagging_arm_in_its_sensors_frame(planar):
    chain = planar.model.chain
    curves = chain.curves + np.array([0.03, 0.02, 0.01, 0.002])
    chain = replace(chain, curves=curves, moments=chain.origins[1:, :3, 3], compliance=np.full(5, 0.15))
    turn, shift = Rotation.from_rotvec([0.3, -1.0, 2.0]), np.array([1.0, 0.2, -0.4])
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = turn.as_matrix(), shift
    solver = Solver(train_from_chain(chain, SMALL, learned=Learned("camera", pose, np.zeros(5), "")))
    rows = postures(chain, 300)
    points, fingers = solver.ray(rows)
    seen = turn.inv().apply(points - shift)
    turns = {
        "reach": {},
        "along": {"direction": turn.inv().apply(fingers)},
        "pose": {"orientation": (turn.inv() * Rotation.from_quat(solver.pose(rows)[1])).as_quat()},
    }
    for goal, options in turns.items():
        batch = solver.solve_many(seen, goal, frame="camera", **options)
        assert batch.ok.mean() > 0.995
        assert np.linalg.norm(solver.fingertip(batch.joints) - points, axis=1)[batch.ok].max() <= 1.0001e-5
    assert solver.solve_many(points + fingers, "aim").ok.all()


def test_sag_is_compliance_times_torque(planar):
    chain = planar.model.chain
    moments = np.zeros((5, 3))
    moments[1:] = 2.0 * chain.origins[2:, :3, 3]  # a weight of 2 at the fingertip, 0.5 m from j2
    sagging = replace(chain, moments=moments, compliance=np.array([0, 0.05, 0, 0, 0]))
    drop = 0.05 * 2.0 * 0.5
    np.testing.assert_allclose(
        sagging.fingertips(np.zeros(5)), (0.5 * np.cos(drop), 0, 0.1 - 0.5 * np.sin(drop)), atol=1e-12
    )
