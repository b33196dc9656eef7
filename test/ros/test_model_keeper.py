"""The keeper and its child process, as the ``retrain`` service calls them."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.watched_arm import SENSOR, WatchedArm
from ik_som_ros.nodes.model_keeper import ModelKeeper
from ik_som_ros.samples import write_samples

pytestmark = pytest.mark.ros


def test_retrain_takes_one_servo_calibration_of_several(arm_chain, arm_model_path, tmp_path):
    arms, path, rows = (
        {"old": WatchedArm(arm_chain, 1), "new": WatchedArm(arm_chain, 2)},
        tmp_path / "p.csv",
        [],
    )
    for name, watched in arms.items():
        write_samples(path, replace(watched.pairs(80), calibration=name))
        rows += path.read_text().splitlines()[bool(rows) :]
    path.write_text("\n".join(rows) + "\n")
    served = []
    with closing(ModelKeeper(lambda solver, _: served.append(solver))) as keeper:
        keeper.start(arm_model_path)
        refusal = keeper.retrain(str(path), "", "")
        assert not refusal["ok"] and "--" not in refusal["message"].replace(str(path), "")
        assert "'new'" in refusal["message"] and "the request's calibration field" in refusal["message"]
        assert keeper.retrain(str(path), "", "", "new")["ok"]
    assert served[-1].model.learned.calibration == "new"
    assert np.median(arms["new"].misses(served[-1], SENSOR, 100)) < 0.002
