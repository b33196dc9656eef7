import json
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from ik_som_ros.errors import InputError, ModelError
from ik_som_ros.files import atomic_write
from ik_som_ros.models.model import Model
from ik_som_ros.solver import Solver

VERSION_1 = Path(__file__).parents[1] / "data" / "model_v1.npz"


@cache
def contents(path):
    with np.load(path) as file:
        return dict(file)


def rewritten(folder, change, source=VERSION_1):
    arrays = dict(contents(source))
    header = json.loads(arrays["header"].tobytes())
    change(arrays, header)
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(folder / "changed.npz", **arrays)
    return folder / "changed.npz"


def test_version_1_opens_whole():
    solver = Solver.load(VERSION_1)
    model = solver.model
    assert solver.joint_names == ["j1", "j2", "j3", "j4", "j5"] and model.frame == "l0"
    assert model.obstacles.floor == 0 and model.obstacles.boxes[0].name == "post"
    assert (model.learned.sensor_frame, model.learned.pair_count) == ("camera", 150)
    np.testing.assert_allclose(model.drawing.fingertips(np.zeros(5)), (0.5, 0, 0.1), atol=1e-12)
    assert solver.reach((0.3, -0.1, 0.2)).ok


def test_saving_and_loading_changes_no_answer(planar, tmp_path):
    planar.model.save(tmp_path / "no_suffix")
    targets = np.random.default_rng(0).uniform(-0.4, 0.4, (200, 3))
    np.testing.assert_array_equal(
        Solver.load(tmp_path / "no_suffix").reach_many(targets).joints, planar.reach_many(targets).joints
    )


def test_a_newer_version_says_to_upgrade(tmp_path):
    with pytest.raises(ModelError, match=r"version is 2.*upgrade"):
        Model.load(rewritten(tmp_path, lambda _, header: header.update(version=2)))


def test_pickles_are_not_loaded(tmp_path):
    with pytest.raises(ModelError, match="pickle"):
        Model.load(rewritten(tmp_path, lambda arrays, _: arrays.update(lower=np.array([print], object))))


def test_an_archive_that_unpacks_too_large_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "large.npz", "w") as archive:
        archive.writestr("header.npy", "x")
        archive.filelist[0].file_size = 2**31 - 2
    with pytest.raises(ModelError, match="limit"):
        Model.load(tmp_path / "large.npz")


def works_or_is_refused(path):
    try:
        solver = Solver.load(path)
    except ModelError as error:
        assert len(str(error).splitlines()) == 1
        return False
    assert np.isfinite(solver.reach_many([(0.3, -0.1, 0.2), (3, 0, 0)]).joints).all()
    return True


DAMAGE = [
    lambda a: a[:-1],
    lambda a: a[:0],
    lambda a: a[..., :-1],
    lambda a: a[None],
    lambda a: a.ravel()[0],
    lambda a: a * np.nan,
    lambda a: a.astype(np.int8),
    lambda a: a.astype(np.float16),
    lambda a: a.astype(a.dtype.newbyteorder()),
    lambda a: a + np.array(10_000).astype(a.dtype),
    lambda a: np.zeros_like(a),
    lambda a: a.astype(str),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("damage", DAMAGE)
def test_no_damaged_array_reaches_a_kernel(tmp_path, damage):
    with np.load(VERSION_1) as file:
        arrays = {name: array for name, array in file.items() if name != "header" and array.size}
    paths = (
        rewritten(tmp_path, lambda stored, _, n=name: stored.update({n: damage(stored[n])}))
        for name in arrays
    )
    assert False in [works_or_is_refused(path) for path in paths]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("chain.prismatic", float),
        ("chain.prismatic", int),
        ("chain.variables", float),
        ("chain.curves", bool),
    ],
)
def test_an_array_of_the_wrong_type_is_refused(tmp_path, name, kind):
    def change(arrays, header):
        arrays[name], header["content"]["obstacles"] = arrays[name].astype(kind), None

    with pytest.raises(ModelError, match=name.partition(".")[2]):
        Model.load(rewritten(tmp_path, change))


@pytest.mark.parametrize("value", [None, "x", -1, float("nan"), [], {}, 1e300])
def test_no_damaged_header_reaches_a_kernel(tmp_path, value):
    def places(node, path=()):
        for key, child in node.items() if isinstance(node, dict) else list(enumerate(node))[:1]:
            yield (*path, key)
            if isinstance(child, dict | list):
                yield from places(child, (*path, key))

    def put(node, path):
        for key in path[:-1]:
            node = node[key]
        node[path[-1]] = value

    with np.load(VERSION_1) as file:
        header = json.loads(file["header"].tobytes())
    paths = (rewritten(tmp_path, lambda _, stored, p=place: put(stored, p)) for place in places(header))
    assert False in [works_or_is_refused(path) for path in paths]


def test_flipped_bits_and_cut_files(tmp_path):
    content, rng, path = VERSION_1.read_bytes(), np.random.default_rng(0), tmp_path / "hurt.npz"
    for place in rng.integers(1, len(content), 150):
        path.write_bytes(content[:place])
        assert not works_or_is_refused(path)
        path.write_bytes(content[:place] + bytes([content[place] ^ 0x10]) + content[place + 1 :])
        works_or_is_refused(path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "model").write_text("old")
    with pytest.raises(InputError, match="No space"), atomic_write(tmp_path / "model") as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
