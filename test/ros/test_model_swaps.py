"""Retraining, loading and rolling back, while the IK node goes on answering."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ros_arm import NEAR, POSTURE, quaternion, solve, tip
from std_msgs.msg import String
from std_srvs.srv import Trigger

from benchmarks.watched_arm import SENSOR, WatchedArm
from ik_som_ros.models.model import Model
from ik_som_ros.msg import ModelInfo
from ik_som_ros.nodes.qos import LATCHED
from ik_som_ros.samples import write_samples
from ik_som_ros.simulation.printed_arm import PrintedArm
from ik_som_ros.simulation.tracker import Tracker
from ik_som_ros.solver import Solver
from ik_som_ros.srv import LoadModel, Retrain

pytestmark = pytest.mark.ros


def load(ros, path, force=False):
    return ros.call(LoadModel, "load_model", LoadModel.Request(path=str(path), force=force))


def serves_the_drawing(ros):
    return np.allclose(tip(solve(ros, NEAR).solution.position), NEAR, atol=1e-5)


def test_retrain_swap_refuse_a_worse_model_and_roll_back(
    ros, arm_chain, arm_model_path, printed_arm_pairs, tmp_path
):
    first = Path(shutil.copy(arm_model_path, tmp_path / "first.npz"))
    ros.start("ik_service", model=first)
    paths, infos = ros.listen(String, "model", LATCHED), ros.listen(ModelInfo, "model_info", LATCHED)
    assert not ros.call(Trigger, "roll_back").success
    assert solve(ros, NEAR, "tracker").status == "no_transform"

    request = Retrain.Request(samples=shutil.copy(printed_arm_pairs, tmp_path))
    retraining, meanwhile = ros.client(Retrain, "retrain").call_async(request), []
    ros.wait_for(lambda: meanwhile.append(solve(ros, NEAR).ok) or retraining.done(), timeout=200)
    answer = retraining.result()
    assert answer.ok, answer.message
    assert len(meanwhile) > 10 and all(meanwhile)
    assert Path(answer.model).parent == tmp_path and 0 < answer.held_out_error < 0.002
    ros.wait_for(lambda: infos and infos[-1].source == answer.model)
    ros.wait_for(lambda: paths and Model.load(paths[-1].data).learned)

    arm, tracker = PrintedArm(arm_chain, seed=0), Tracker(seed=0)
    seen = tracker.exact(arm.landing(POSTURE))
    landed = arm.landing(solve(ros, seen, "tracker").solution.position)
    assert np.linalg.norm(tracker.exact(landed) - seen) < 0.002

    worse = load(ros, first)
    assert not worse.ok and "no lower" in worse.message and not serves_the_drawing(ros)
    first.write_text("overwritten since it was loaded")
    assert ros.call(Trigger, "roll_back").success and serves_the_drawing(ros)


def test_what_cannot_be_served_is_refused_and_the_old_model_stays(
    ros, arm_model_path, learned_model_path, tmp_path
):
    ros.start("ik_service", model=arm_model_path)
    damaged, elsewhere, pairs = tmp_path / "damaged.npz", tmp_path / "elsewhere.npz", tmp_path / "pairs.csv"
    damaged.write_bytes(arm_model_path.read_bytes()[:100_000])
    replace(Model.load(learned_model_path), frame="table").save(elsewhere)
    pairs.write_text("elbow,x,y,z\n0,0,0,0\n")
    for path, words in ((damaged, str(damaged)), (elsewhere, "table"), (tmp_path / "absent", "no such file")):
        answer = load(ros, path, force=True)
        assert not answer.ok and words in answer.message
    for output, words in (
        ("", "shoulder_pitch"),
        (str(pairs), ".npz"),
        (str(tmp_path / "no/a.npz"), "folder"),
    ):
        answer = ros.call(Retrain, "retrain", Retrain.Request(samples=str(pairs), output=output))
        assert not answer.ok and words in answer.message
    assert serves_the_drawing(ros) and sorted(tmp_path.iterdir()) == [damaged, elsewhere, pairs]


def test_a_pose_in_the_sensors_frame_is_turned_as_well_as_moved(ros, learned_model_path):
    ros.start("ik_service", model=learned_model_path)
    model = Model.load(learned_model_path)
    pose = np.linalg.inv(model.learned.sensor_pose) @ model.chain.frames(POSTURE)[-1]
    full = solve(ros, pose[:3, 3], "tracker", goal="pose", orientation=quaternion(pose))
    along = solve(ros, pose[:3, 3], "tracker", goal="along", direction=pose[:3, 0], seed=POSTURE)
    assert np.allclose([full.solution.position, along.solution.position], POSTURE, atol=2e-3)


def test_retrain_takes_one_servo_calibration_of_several(ros, arm_chain, arm_model_path, tmp_path):
    arms = {"old": WatchedArm(arm_chain, 1), "new": WatchedArm(arm_chain, 2)}
    path, rows = tmp_path / "pairs.csv", []
    for name, watched in arms.items():
        write_samples(path, replace(watched.pairs(80), calibration=name))
        rows += path.read_text().splitlines()[bool(rows) :]
    path.write_text("\n".join(rows) + "\n")
    ros.start("ik_service", model=arm_model_path)
    refusal = ros.call(Retrain, "retrain", Retrain.Request(samples=str(path)))
    assert not refusal.ok and "'new'" in refusal.message and "calibration field" in refusal.message
    answer = ros.call(Retrain, "retrain", Retrain.Request(samples=str(path), calibration="new"), timeout=200)
    solver = Solver.load(answer.model)
    assert solver.model.learned.calibration == "new"
    assert np.median(arms["new"].misses(solver, SENSOR, 100)) < 0.002
