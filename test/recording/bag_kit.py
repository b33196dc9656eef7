"""What the tests of importing bags share."""

import numpy as np
import pytest

from benchmarks.recorded_arm import (
    NAMES,
    Recording,
    fingertips,
)
from ik_som_ros.collection.bags.importing import import_bag
from ik_som_ros.collection.bags.sources import Sources
from ik_som_ros.errors import InputError
from ik_som_ros.samples import read_samples

RECORDING = Recording()
EVENTS = list(RECORDING.events())
JOINTS = [event for event in EVENTS if event.topic == "/joint_states"]
READINGS = [event for event in EVENTS if event.topic == "/fingertip"]
PERIOD = RECORDING.rest + RECORDING.move


def imported(path, poses=slice(None), **sources):
    """Import, check that exactly these poses came out right, and return what was said and the pairs."""
    output = path.parent / "pairs.csv"
    result = import_bag(path, output, Sources(**sources))
    pairs = read_samples(output)
    assert pairs.joint_names == NAMES and result.tally.kept == len(pairs)
    expected = RECORDING.poses[: len(pairs)] if poses is None else RECORDING.poses[poses]
    np.testing.assert_allclose(pairs.joints, expected, atol=1e-3)
    assert np.linalg.norm(pairs.positions - fingertips(expected), axis=1).max() < 0.002
    return "\n".join([*result.losses, *result.tally.remarks(), result.tally.summary()]), pairs


def refused(path, match, **sources):
    output = path.parent / "pairs.csv"
    output.write_text("old")
    with pytest.raises(InputError, match=match) as caught:
        import_bag(path, output, Sources(**sources))
    assert output.read_text() == "old" and "\n" not in str(caught.value)


def some_joints(columns, events=JOINTS, **changes):
    return [e._replace(names=NAMES[columns], values=e.values[columns], **changes) for e in events]
