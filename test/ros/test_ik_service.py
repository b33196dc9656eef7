"""The IK node's services, checked by Pinocchio."""

import math
import sys

import numpy as np
import pytest
from rcl_interfaces.srv import DescribeParameters, ListParameters
from ros_arm import JOINTS, NEAR, POSTURE, asking, off_ray, quaternion, solve, tip, tip_pose
from sample_arms import network_joints
from sensor_msgs.msg import JointState
from visualization_msgs.msg import Marker, MarkerArray

from ik_som_ros.models.model import Model
from ik_som_ros.models.network_training import NetworkSettings, with_network
from ik_som_ros.models.training import LatticeSettings, train_from_pairs
from ik_som_ros.msg import IkOptions
from ik_som_ros.nodes.answers import MAX_BATCH
from ik_som_ros.nodes.frames import xyz
from ik_som_ros.nodes.qos import DEEP_QUEUE, LATCHED
from ik_som_ros.solver import Solver, solver
from ik_som_ros.srv import ListSolutions, SolveIk, SolveIkBatch, SolveIkPath

pytestmark = pytest.mark.ros


@pytest.fixture(scope="module")
def ik(module_ros, arm_model_path):
    module_ros.start("ik_service", model=arm_model_path)
    return module_ros


def batch(ik, points, **fields):
    return ik.call(
        SolveIkBatch, "solve_ik_batch", SolveIkBatch.Request(points=np.ravel(points).tolist(), **fields)
    )


def path(ik, points, **fields):
    answer = ik.call(
        SolveIkPath, "solve_ik_path", SolveIkPath.Request(points=np.ravel(points).tolist(), **fields)
    )
    return answer, np.array([point.positions for point in answer.trajectory.points])


@pytest.mark.parametrize("frame", ["", "base_link"])
def test_a_target_alone_is_a_plain_reach(ik, frame):
    answer = solve(ik, NEAR, frame)
    assert (answer.ok, answer.status, answer.solution.name) == (True, "solved", JOINTS)
    assert np.linalg.norm(tip(answer.solution.position) - NEAR) == pytest.approx(answer.error, abs=1e-9)
    assert answer.error <= 1e-5


def test_the_message_has_the_solvers_default_tolerances():
    assert (IkOptions().tolerance, IkOptions().angle_tolerance) == (solver.TOLERANCE, solver.ANGLE_TOLERANCE)


def test_out_of_reach_gives_the_nearest_posture_which_is_usable_only_on_request(ik):
    strict, lenient = (solve(ik, (2, -0.2, 0.75), best_effort=asked) for asked in (False, True))
    assert (strict.ok, strict.usable, strict.status) == (False, False, "unreachable")
    assert (lenient.ok, lenient.usable, lenient.status) == (False, True, "approximate")
    assert np.linalg.norm(tip(strict.solution.position) - (2, -0.2, 0.75)) == pytest.approx(strict.error)


@pytest.mark.parametrize(
    ("point", "details", "status", "words"),
    [
        ((math.nan, 0, 0), {}, "bad_input", "finite"),
        (NEAR, {"frame": "moon"}, "no_transform", "moon"),
        (NEAR, {"goal": "poke"}, "bad_input", "reach, along, pose, aim"),
        (NEAR, {"goal": "along"}, "bad_input", "direction"),
        (NEAR, {"direction": (1, 0, 0)}, "bad_input", "takes no direction"),
        (NEAR, {"orientation": (1, 0, 0, 0)}, "bad_input", "takes no orientation"),
        (NEAR, {"tolerance": 0.0}, "bad_input", "tolerance"),
        (NEAR, {"code": 99}, "bad_input", "99"),
        (NEAR, {"seed": [0.0] * 4}, "bad_input", "5 values"),
        (NEAR, {"seed": [0.0, 60.0, 0.0, 90.0, 0.0]}, "bad_input", "degrees"),
        (NEAR, {"seed": [0.0], "seed_names": ["elbow"]}, "bad_input", "wrist"),
        (NEAR, {"follow": True, "cold": True}, "bad_input", "seed"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause_and_no_joints(ik, point, details, status, words):
    answer = solve(ik, point, **details)
    assert (answer.ok, answer.usable, answer.status, len(answer.solution.position)) == (
        False,
        False,
        status,
        0,
    )
    assert words in answer.message


def test_it_seeds_from_joint_states_merged_by_name(ik):
    publisher = ik.publisher(JointState, "joint_states")

    def seeded():
        publisher.publish(JointState(name=JOINTS[:1:-1], position=POSTURE[:1:-1]))
        publisher.publish(
            JointState(name=[*JOINTS[:2], "head", "wrist"], position=[*POSTURE[:2], 9.0, math.nan])
        )
        return np.allclose(solve(ik, tip(POSTURE)).solution.position, POSTURE)

    ik.wait_for(seeded)
    assert not np.allclose(solve(ik, tip(POSTURE), cold=True).solution.position, POSTURE, atol=0.01)


def test_a_seed_is_matched_by_name(ik):
    posture = [0.9, 0.2, -0.4, 0.8, -0.5]
    answer = solve(ik, tip(posture), seed=posture[::-1], seed_names=JOINTS[::-1])
    assert np.allclose(answer.solution.position, posture)


def test_aim_along_and_pose(ik):
    pose = tip_pose(POSTURE)
    aim = solve(ik, (3, -1, 1), goal="aim", cold=True)
    along = solve(ik, pose[:3, 3], goal="along", direction=pose[:3, 0], cold=True)
    full = solve(ik, pose[:3, 3], goal="pose", orientation=quaternion(pose), cold=True)
    assert aim.ok and off_ray(aim.solution.position, (3, -1, 1)) < 1e-4
    assert along.ok and np.allclose(tip_pose(along.solution.position)[:3, ::3], pose[:3, ::3], atol=1e-4)
    assert full.ok and np.allclose(tip_pose(full.solution.position), pose, atol=1e-4)
    assert solve(ik, NEAR, goal="pose").status == "orientation_unreachable"


def test_solutions_are_listed_by_code_and_a_code_can_be_demanded(ik):
    listed = ik.call(ListSolutions, "list_solutions", asking(ListSolutions.Request, NEAR))
    assert listed.ok and len(set(listed.codes)) == len(listed.solutions) >= 2
    assert np.allclose([tip(solution.position) for solution in listed.solutions], NEAR, atol=1e-5)
    wrists = [solve(ik, NEAR, code=code).solution.position[4] for code in listed.codes]
    assert min(wrists) < 0 < max(wrists)
    assert [solve(ik, NEAR, code=code).code for code in listed.codes] == list(listed.codes)
    none = ik.call(ListSolutions, "list_solutions", asking(ListSolutions.Request, (5, 0, 0)))
    assert not none.ok and "out of reach" in none.message


def test_a_raw_answer_is_the_lattices_one_step(ik, arm_model_path):
    answer = solve(ik, NEAR, raw=True, tolerance=1e-9)
    assert np.allclose(answer.solution.position, Solver.load(arm_model_path).estimate(NEAR))
    assert not answer.ok and answer.error == pytest.approx(
        np.linalg.norm(tip(answer.solution.position) - NEAR)
    )


def test_a_batch_answers_each_target_on_its_own(ik):
    points = np.vstack([np.random.default_rng(1).uniform(-0.05, 0.05, (200, 3)) + NEAR, (5, 0, 0)])
    answer = batch(ik, points)
    misses = np.linalg.norm([tip(row) for row in np.reshape(answer.joints, (-1, 5))] - points, axis=1)
    assert (answer.ok, list(answer.solved)) == (False, [1] * 200 + [0])
    assert np.allclose(misses, answer.errors, atol=1e-9) and misses[:200].max() <= 1e-5
    assert [answer.status_names[index] for index in answer.statuses[-2:]] == ["solved", "unreachable"]
    assert batch(ik, []).ok


def test_a_batch_takes_an_orientation_for_each_target(ik):
    poses = np.array([tip_pose(np.add(POSTURE, shift)) for shift in (0, 0.1, 0.2)])
    turns = np.ravel([quaternion(pose) for pose in poses]).tolist()
    answer = batch(ik, poses[:, :3, 3], orientations=turns, options=IkOptions(goal="pose"))
    assert answer.ok and np.allclose(
        [tip_pose(q) for q in np.reshape(answer.joints, (3, 5))], poses, atol=1e-4
    )


@pytest.mark.parametrize(
    ("points", "words"),
    [
        ([1.0] * 4, "3 numbers"),
        ([*NEAR, math.inf, 0, 0], "target 1"),
        (np.zeros((MAX_BATCH + 1, 3)), "limit"),
    ],
)
def test_a_bad_batch_is_refused(ik, points, words):
    answer = batch(ik, points)
    assert not answer.ok and not answer.joints and words in answer.message


def test_a_line_is_one_continuous_path(ik):
    ends = np.array([(0.4, -0.4, 0.7), (0.4, -0.1, 0.7)])
    answer, joints = path(ik, ends, spacing=0.001)
    assert answer.ok and np.abs(np.diff(joints, axis=0)).max() < 0.05
    assert np.allclose([tip(row) for row in joints], np.linspace(*ends, 301), atol=1e-5)
    answer, joints = path(ik, [NEAR], spacing=0.01, from_seed=True, options=IkOptions(seed=POSTURE))
    assert answer.ok and np.allclose(joints[0], POSTURE) and np.allclose(tip(joints[-1]), NEAR, atol=1e-5)


def test_a_path_that_breaks_names_the_point_and_gives_nothing_to_move_along(ik):
    answer, joints = path(ik, [NEAR, (0.9, -0.25, 0.7)], spacing=0.01)
    assert not (answer.ok or answer.usable or len(joints)) and "breaks at point" in answer.message
    for spacing in (-1.0, 1e-12, math.nan):
        assert "spacing" in path(ik, [NEAR, (0.4, -0.2, 0.7)], spacing=spacing)[0].message
    assert path(ik, [])[0].status == "bad_input"


def test_a_burst_of_requests_loses_none(ik):
    client = ik.node.create_client(SolveIk, "solve_ik", qos_profile=DEEP_QUEUE)
    ik.wait_for(client.service_is_ready)
    futures = [client.call_async(asking(SolveIk.Request, NEAR)) for _ in range(300)]
    assert all(ik.result(future).ok for future in futures)


def test_markers_show_the_target_the_ray_and_the_lattice(ik):
    targets, lattices = (
        ik.listen(MarkerArray, "target_markers", LATCHED),
        ik.listen(Marker, "lattice_marker", LATCHED),
    )
    joints = solve(ik, (2, -1, 1), goal="aim").solution.position
    ik.wait_for(lambda: lattices and targets and xyz(targets[-1].markers[0].pose.position) == (2, -1, 1))
    assert np.allclose([xyz(p) for p in targets[-1].markers[1].points], [tip(joints), (2, -1, 1)], atol=1e-3)
    from_shoulder = np.array([xyz(point) for point in lattices[0].points]) - (0, -0.14, 0.75)
    assert len(from_shoulder) > 1000 and np.linalg.norm(from_shoulder, axis=1).max() < 0.66


def test_every_parameter_is_described(ik):
    names = set(ik.call(ListParameters, "ik_service/list_parameters").result.names) - {"use_sim_time"}
    asked = DescribeParameters.Request(names=list(names))
    described = {
        d.name: d for d in ik.call(DescribeParameters, "ik_service/describe_parameters", asked).descriptors
    }
    assert all(d.description for d in described.values()) and described["model"].read_only


def test_a_model_from_pairs_alone_says_that_it_is_unconfirmed(ros, tmp_path):
    joints = POSTURE + np.random.default_rng(0).uniform(-0.2, 0.2, (3000, 5))
    model = train_from_pairs(
        tuple(JOINTS), joints, np.array([tip(q) for q in joints]), LatticeSettings(cells=10)
    )
    model.save(tmp_path / "som.npz")
    ros.start("ik_service", "-r", "solve_ik:=renamed", model=tmp_path / "som.npz")
    answer = solve(ros, tip(POSTURE), service="renamed")
    assert (answer.ok, answer.usable, answer.status) == (False, True, "unconfirmed")
    assert np.linalg.norm(tip(answer.solution.position) - tip(POSTURE)) < 0.01


def test_a_network_serves_raw_or_refined(ros, arm_model_path, tmp_path):
    pytest.importorskip("sklearn")
    model = with_network(Model.load(arm_model_path), NetworkSettings(units=16, samples=2000, steps=100))
    model.save(tmp_path / "network.npz")
    ros.start("ik_service", model=tmp_path / "network.npz")
    refined = solve(ros, NEAR)
    raw = solve(ros, NEAR, raw=True, code=refined.code)
    output = network_joints(model.network, NEAR, refined.code)
    assert refined.ok and np.allclose(tip(refined.solution.position), NEAR, atol=1e-5)
    assert not raw.ok and np.allclose(
        raw.solution.position, np.clip(output, model.lower, model.upper), atol=1e-5
    )


def test_a_damaged_model_at_start_is_one_line_and_exit_2(ros, tmp_path):
    (tmp_path / "bad.npz").write_text("not a model")
    node = ros.start("ik_service", model=tmp_path / "bad.npz")
    assert node.wait() == 2 and node.output().splitlines()[-1].startswith(f"error: {tmp_path / 'bad.npz'}")


def test_without_ros_a_node_says_in_one_line_what_it_needs(ros):
    node = ros.run(
        [sys.executable, "-S", "-m", "ik_som_ros.nodes.ik_service"],
        {"PYTHONPATH": solver.__file__.split("/ik_som_ros/solver")[0]},
    )
    assert node.wait() == 1 and node.output().count("\n") == 1 and "need ROS 2" in node.output()
