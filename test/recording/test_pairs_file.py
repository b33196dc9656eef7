"""Reading and writing pairs and targets, and appending to a pairs file."""

import csv
import math
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ik_som_ros.errors import InputError
from ik_som_ros.samples import Pair, Samples, read_samples, write_samples
from ik_som_ros.samples.appending import PairsFile
from ik_som_ros.tables import read_targets, write_table

VERSION_1 = Path(__file__).parents[1] / "data" / "pairs_v1.csv"
CLEAN = "pan,elbow,x,y,z\n0.5,-1.25,0.25,-0.125,0.5\n-0.25,1,0.375,0,0.25\n"
JOINTS, POSITIONS = [[0.5, -1.25], [-0.25, 1]], [[0.25, -0.125, 0.5], [0.375, 0, 0.25]]
PAIR = Pair(("pan", "elbow"), (0.5, -1.25), (0.25, -0.125, 0.5), "camera", 1.5, (1, -1), False, "abc")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", " , "),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        "My arm, 3 May\n,,\n" + CLEAN.replace("\n", "\n\n") + ",,,,\n# the end\n",
        "# " + CLEAN.rstrip().replace("-", "−"),
        CLEAN.replace("\n-", "\npan,elbow,x,y,z\n-"),
        "No.,pan,elbow,X,Y,Z,Time,notes\n1,0.5,-1.25,0.25,-0.125,0.5,10:30\n2,-0.25,1,0.375,0,0.25,10:31,ok\n",
        "pan (rad),elbow,x_mm,y [cm],z in m\n0.5,-1.25,250,-12.5,0.5\n-0.25,1,375,0,0.25\n",
        "pan,elbow,x,y,z\nrad,rad,mm,mm,(mm)\n0.5,-1.25,250,-125,500\n-0.25,1,375,0,250\n",
        CLEAN.replace("z\n", "z\n-,-,-,-,-\n"),
        "pan,elbow,x,y,z,unit\n.5,−1.25,.25,-.125,.5,m\n-.25,1,.375,0,.25,m\n",
        "pan_deg,elbow (°),x,y,z\n28.64789,-71.619724,.25,-.125,.5\n-14.323945,57.29578,.375,0,.25",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_pairs(saved, text):
    pairs = read_samples(saved(text))
    assert pairs.joint_names == ("pan", "elbow") and pairs.frame == ""
    np.testing.assert_allclose(pairs.joints, JOINTS)
    np.testing.assert_allclose(pairs.positions, POSITIONS)


def test_named_joints_are_found_in_any_order_and_spelling(saved):
    path = saved('z (in),y ("),x_in,Slide (mm),Shoulder Pan,gripper,arm_m\n10,0,1,40,0.5,90,0.1\n')
    pairs = read_samples(path, ["shoulder_pan", "slide", "arm_m"], prismatic=["slide"])
    np.testing.assert_allclose([*pairs.joints[0], *pairs.positions[0]], [0.5, 0.04, 0.1, 0.0254, 0, 0.254])
    with pytest.raises(InputError, match=r"'Slide \(mm\)' is in 'mm'; use rad or deg"):
        read_samples(path, ["shoulder_pan", "slide"], prismatic=[])
    with pytest.raises(InputError, match="no column 'wrist'; the columns are"):
        read_samples(path, ["shoulder_pan", "wrist"])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "the file is empty"),
        ("\n \n", "no header row"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("pan,elbow,x,y,z\n", "no rows below the header"),
        ("pan,elbow,x,y\n1,2,3,4\n", r"\(no column z\)"),
        ("x,y,z,pan,elbow\n1,2,3,4,5\n", "the joints are the columns before x, y, z"),
        ("pan,elbow,x,y,z,x_mm\n0,0,0,0,0,0\n", "both give 'x'"),
        (CLEAN.replace("0.375", "NaN"), "line 3, column 'x': 'NaN' is not a finite number"),
        (CLEAN.replace("0.375", ""), "line 3, column 'x': '' is empty"),
        (CLEAN.replace("0.375", "37 cm"), "a unit belongs in the heading"),
        (CLEAN.replace("0.375", "0,375"), "line 3: 6 cells under 5 headings"),
        (CLEAN.replace("0.375", '"1,375"'), "ambiguous; write 1375 or 1.375"),
        ("a;b;x_mm;y_mm;z_mm\n0,5;1;1.120;0;0\n", "ambiguous; write 1120 or 1,120"),
        ("a_approach,b_approach,x,y,z,a,b\n1,1,0,0,0,0,0\n", "the columns before x, y, z"),
        (CLEAN.replace("0.375", '"0.375'), "not valid CSV"),
        (CLEAN + "Total,1,1,1,1\n", "a summary"),
        (CLEAN.replace("-1.25", "-72"), r"'elbow' reaches -72, which looks like degrees.*'elbow \(deg\)'"),
        ("a,b,x,y,z\n0,1,250,-125,500\n1,0,375,0,250\n", r"looks like millimetres.*'x \(mm\)'"),
        ("a,b,x,y,z\n0,1,5,-12,5\n1,0,13,0,2\n", "or centimetres"),
        ("a,b,x_mm,y,z\n0,1,250,1,2\n", "'x_mm' is in mm but 'y' has no unit"),
        ("a (deg),b,x,y,z\n90,5,0,1,2\n", "is in deg but 'b' has no unit"),
        ("a (us),b,x,y,z\n1500,5,0,1,2\n", "is in 'us'"),
        ("a,b,x,y,z,frame\n0,0,0,0,0,left\n0,0,0,0,0,right\n", "different frames"),
        ("a,b,x,y,z,calibration\n0,0,0,0,0,abc\n0,0,0,0,0,\n", "different servo calibrations"),
        ("a,b,x,y,z,calibration\n0,0,0,0,0,abc\nthe end\n", "line 3, column 'a'"),
        ("a,b,x,y,z,a_approach\n0,0,0,0,0,2\n", "is not -1, 0 or 1"),
        ("a,b,x,y,z,pairs_version\n0,0,0,0,0,2\n", "newer than 1"),
        pytest.param("a,b,x,y,z" + "\n" * 1_100_000, "limit of 1,000,000 rows", id="rows"),
        pytest.param("a," * 300 + "x,y,z\n", "limit of 200 columns", id="columns"),
        pytest.param("a," * 100 + "x,y,z" + "\n1" * 300_000, "limit of 20,000,000 cells", id="cells"),
    ],
)
def test_an_unusable_file_is_refused_in_one_line(saved, content, words):
    with pytest.raises(InputError, match=words) as caught:
        read_samples(saved(content))
    assert "\n" not in str(caught.value)


def test_an_oversize_file_is_refused_unread(saved):
    os.truncate(path := saved(CLEAN), 10**10)
    with pytest.raises(InputError, match="over the limit of 100 MB"):
        read_samples(path)


@pytest.mark.parametrize("content", ["", CLEAN.replace("0.375", "nan"), CLEAN + "\n" * 1_100_000], ids=len)
def test_training_on_a_bad_file_leaves_the_old_model(saved, tmp_path, content):
    (model := tmp_path / "arm.npz").write_text("old")
    command = [sys.executable, "-m", "ik_som_ros.cli.main", "train", "--samples", saved(content), "-o", model]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), model.read_text()) == (2, 1, "old")


def test_a_few_wild_positions_and_a_distant_origin_are_not_millimetres(saved):
    rows = [f"0,{i / 20},{8 + i / 50},0.1,{500 if i == 3 else 0.2}" for i in range(20)]
    assert read_samples(saved("\n".join(["a,b,x,y,z", *rows]))).positions[3].tolist() == [8.06, 0.1, 500]


PIECES = st.sampled_from(
    [*',;\t\n\r"# .-()\0°−', "x", "nan", "1e999", "mm", "_approach", "frame", "\n\n", "9" * 400]
)


@settings(max_examples=400)
@given(
    st.sampled_from([CLEAN, VERSION_1.read_text()]),
    st.lists(st.tuples(st.integers(0, 260), st.integers(0, 3), PIECES)),
)
def test_a_mangled_file_is_read_or_refused(saved, text, edits):
    for at, removed, piece in edits:
        text = text[: at % len(text)] + piece + text[at % len(text) + removed :]
    try:
        pairs = read_samples(saved(text))
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert len(pairs) and np.isfinite(pairs.joints).all() and np.isfinite(pairs.positions).all()


def test_version_1_opens_and_is_what_is_written(tmp_path):
    pairs = read_samples(VERSION_1)
    assert (pairs.frame, pairs.calibration, pairs.prismatic) == ("camera", "c0ffee", ("slide",))
    assert pairs.approach.tolist() == [[0, 0, 0], [-1, 1, 1]] and pairs.measured.tolist() == [True, False]
    write_samples(tmp_path / "again.csv", pairs)
    assert (tmp_path / "again.csv").read_text() == VERSION_1.read_text()


@pytest.mark.parametrize("name", ["=1+1", "'@a", "-b", 'a,"b"', "elbow_deg", "wrist (left)", "épaule"])
def test_text_survives_and_is_never_a_formula(tmp_path, name):
    write_samples(
        path := tmp_path / "pairs.csv", Samples((name, "b2"), JOINTS, POSITIONS, name, calibration=name)
    )
    header, row, _ = csv.reader(path.read_text().splitlines())
    assert not {header[0][0], row[5][0], row[-2][0]} & set("=+-@")
    for pairs in (read_samples(path), read_samples(path, (name, "b2"))):
        assert (pairs.joint_names[0], pairs.frame, pairs.calibration) == (name,) * 3
        assert pairs.joints.tolist() == JOINTS


@pytest.mark.parametrize("names", [("B", "T"), ("thumb", "index", "wrist")])
def test_a_recorded_joint_may_be_named_like_a_label(tmp_path, names):
    pair = PAIR._replace(joint_names=names, joints=[0.5] * len(names), approach=[1] * len(names))
    append(path := tmp_path / "pairs.csv", pair)
    assert read_samples(path).joint_names == names
    assert append(path, pair) == 2


def test_a_joint_named_like_another_column_is_refused(saved, tmp_path):
    with pytest.raises(InputError, match="joint 'z' has the name of another column"):
        read_samples(saved("pan,x,y,z\n0.5,0.25,0,0.5\n"), ["pan", "z"], prismatic=["z"])
    with pytest.raises(InputError, match="joint 'x' has the name of another column"):
        append(tmp_path / "pairs.csv", PAIR._replace(joint_names=("x", "elbow")))


def test_a_failed_write_leaves_the_old_table(saved):
    with pytest.raises(ZeroDivisionError):
        write_table(path := saved(CLEAN), ["a"], ([1 / n] for n in range(2000, -1, -1)))
    assert path.read_text() == CLEAN


def test_targets(saved):
    plain = read_targets(saved("name;X (mm);Y (mm);Z (mm)\ncup;250;0;12,5\n"))
    assert (plain.points.tolist(), plain.directions, plain.orientations) == ([[0.25, 0, 0.0125]], None, None)
    assert read_targets(saved("x,y,z,dx,dy,dz\n1,2,3,0,0,-1\n")).directions.tolist() == [[0, 0, -1]]
    assert read_targets(saved("qw,qx,qy,qz,x,y,z\n1,0,0,0,1,2,3\n")).orientations.tolist() == [[0, 0, 0, 1]]
    with pytest.raises(InputError, match="no column 'qw'"):
        read_targets(saved("x,y,z,qx,qy,qz\n1,2,3,0,0,0\n"))


@pytest.mark.parametrize(("name", "shape"), [("talos_left_arm", (61, 9)), ("ur10_hand_eye", (23, 6))])
def test_published_measurements_match_numpy(shared, name, shape):
    path = shared / "measurements" / name / "samples.csv"
    pairs = read_samples(path)
    assert pairs.joints.shape == shape
    np.testing.assert_array_equal(
        np.hstack([pairs.joints, pairs.positions]), np.loadtxt(path, delimiter=",", skiprows=1)
    )


def test_samples_refuse_what_is_not_finite():
    with pytest.raises(InputError, match="finite"):
        Samples(("a", "b"), [[0, math.nan]], [[0, 0, 0]])


# Appending


def append(path, *pairs):
    file = PairsFile(path)
    try:
        for pair in pairs:
            file.append(pair)
    finally:
        file.close()
    return len(file)


def test_a_file_cut_anywhere_in_a_row_keeps_its_whole_rows_and_resumes(tmp_path):
    append(path := tmp_path / "pairs.csv", PAIR, PAIR)
    whole = path.read_bytes()
    for size in range(whole.index(b"\n", whole.index(b"\n") + 1) + 1, len(whole) + 1):
        path.write_bytes(whole[:size])
        count = 1 + (size >= len(whole) - 1)
        assert len(read_samples(path)) == count
        assert append(path, PAIR) == count + 1
        assert [pair.position for pair in read_samples(path)] == [list(PAIR.position)] * (count + 1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"calibration": "new"}, "calibration 'abc', but 'new' is in force"),
        ({"frame": "other"}, "another frame"),
        ({"joint_names": ("pan", "wrist")}, "holds the joints pan, elbow"),
    ],
)
def test_unlike_pairs_are_never_mixed(tmp_path, change, words):
    append(path := tmp_path / "pairs.csv", PAIR)
    with pytest.raises(InputError, match=words):
        append(path, PAIR._replace(**change))
    assert len(read_samples(path)) == 1


def test_only_the_collectors_own_file_is_added_to_and_by_one_collector(saved, tmp_path):
    with pytest.raises(InputError, match="left alone"):
        PairsFile(path := saved(CLEAN))
    assert path.read_text() == CLEAN
    first = PairsFile(path := tmp_path / "pairs.csv")
    with pytest.raises(InputError, match="another collector"):
        PairsFile(path)
    path.unlink()
    with pytest.raises(InputError, match="moved, deleted or replaced"):
        first.append(PAIR)
    first.close()
    assert append(path) == 0 and not path.exists()


APPENDER = f"""
import resource, sys
from ik_som_ros.samples import Pair
from ik_som_ros.samples.appending import PairsFile
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
file = PairsFile(sys.argv[1])
while True:
    file.append({PAIR!r})
    print(len(file), flush=True)
"""


def test_sigkill_loses_no_counted_pair(tmp_path):
    path, delays = tmp_path / "pairs.csv", random.Random(0)
    for _ in range(4):
        with subprocess.Popen(
            [sys.executable, "-c", APPENDER, path, "10000000"], stdout=subprocess.PIPE
        ) as child:
            first = child.stdout.readline()
            time.sleep(delays.uniform(0, 0.03))
            child.kill()
            counted = int((first + child.stdout.read()).split()[-1])
        assert len(read_samples(path)) in (counted, counted + 1)


def test_a_full_disk_loses_no_counted_pair_and_leaves_no_torn_row(tmp_path):
    path = tmp_path / "pairs.csv"
    done = subprocess.run([sys.executable, "-c", APPENDER, path, "1000"], capture_output=True, text=True)
    counted = int(done.stdout.split()[-1])
    assert "InputError: cannot write" in done.stderr and path.read_text().endswith(",1\n")
    assert len(read_samples(path)) == counted > 10
    assert append(path, PAIR) == counted + 1
