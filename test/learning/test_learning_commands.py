"""``ik-som train --samples`` and ``ik-som evaluate``."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
from learning_kit import DRAWING, URDF

from benchmarks.watched_arm import WatchedArm
from ik_som_ros.cli.main import main
from ik_som_ros.files import shipped
from ik_som_ros.hardware.servo_map import read_servo_map
from ik_som_ros.models.model import Model
from ik_som_ros.samples import write_samples
from ik_som_ros.samples.writing import header_of, row_of
from ik_som_ros.tables import write_table

SERVOS = shipped("config/servos.yaml")


@pytest.fixture
def ik_som(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "arm.urdf").write_text(URDF.read_text())
    (tmp_path / "servos.yaml").write_text(SERVOS.read_text())

    def run(line):
        monkeypatch.setattr("sys.argv", ["ik-som", *shlex.split(line)])
        with pytest.raises(SystemExit) as ending:
            main()
        return (ending.value.code, *capsys.readouterr())

    return run


def test_a_typed_spreadsheet_becomes_a_model_a_report_and_a_urdf(ik_som, tmp_path):
    watched = WatchedArm(DRAWING, 51)
    degrees = np.degrees(watched.postures(60)).round()
    millimetres = (watched.arm.landing(np.radians(degrees)) * 1e3).round()
    header = ";".join([*(f"{name} (deg)" for name in DRAWING.joint_names), "x_mm", "y_mm", "z_mm"])
    np.savetxt("ruler.csv", np.hstack([degrees, millimetres]), "%d", ";", header=header, comments="")
    status, out, _ = ik_som(
        "train --samples ruler.csv --urdf arm.urdf --frame base_link --servo-map servos.yaml --cells 12 "
        "--report report.html --export-urdf learned.urdf -o model.npz"
    )
    assert status == 0
    assert "mm from the URDF's fingertip" in out
    assert "a URDF cannot hold" in out
    assert (tmp_path / "report.html").stat().st_size > 10_000
    model = Model.load("model.npz")
    assert model.frame == "base_link"
    np.testing.assert_array_equal(model.upper, np.minimum(DRAWING.upper, read_servo_map(SERVOS).upper))

    fresh = watched.pairs(50, "base_link")
    write_samples("fresh.csv", replace(fresh, positions=watched.arm.landing(fresh.joints)))
    status, out, _ = ik_som("evaluate model.npz fresh.csv --json")
    assert (status, json.loads(out)["count"]) == (0, 50)
    assert 0 < json.loads(out)["median"] < 0.001
    assert "learned from 60 of these pairs" in ik_som("evaluate model.npz ruler.csv")[1]


def test_a_lattice_alone_says_when_it_is_scored_on_its_own_pairs(ik_som):
    watched = WatchedArm(DRAWING, 54)
    write_samples("own.csv", watched.pairs(40))
    write_samples("fresh.csv", watched.pairs(40))
    assert ik_som("train --samples own.csv --method som -o som.npz")[0] == 0
    assert "score it on other pairs" in ik_som("evaluate som.npz own.csv")[1]
    status, out, _ = ik_som("evaluate som.npz fresh.csv")
    assert status == 0 and "other pairs" not in out


def test_one_calibration_is_picked_from_a_file_of_several(ik_som, tmp_path):
    pairs = WatchedArm(DRAWING, 53).pairs(50)
    rows = [row_of(pair._replace(frame="", calibration="ab"[i >= 20])) for i, pair in enumerate(pairs)]
    write_table("pairs.csv", header_of(pairs.joint_names), rows)
    train = "train --samples pairs.csv --urdf arm.urdf --frame tracker --cells 12 -o model.npz"
    status, _, error = ik_som(train)
    assert status == 2 and "--calibration" in error
    assert ik_som(f"{train} --calibration b")[0] == 0
    learned = Model.load("model.npz").learned
    assert (learned.calibration, learned.pair_count) == ("b", 30)
    score = json.loads(ik_som("evaluate model.npz pairs.csv --calibration a --frame tracker --json")[1])
    assert score["count"] == 20 and not any("placed" in note for note in score["notes"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--samples still.csv", "no joint moves"),
        ("--samples still.csv --urdf arm.urdf", "no joint moves"),
        ("--samples pairs.csv --urdf arm.urdf --export-urdf ./arm.urdf", "named twice"),
        ("--samples pairs.csv --urdf arm.urdf --servo-map servos.yaml", "servo calibration cal-old"),
        ("--samples pairs.csv --urdf arm.urdf --report absent/r.html", "no folder"),
        ("--samples pairs.csv --calibration cal-new", "30 in 'cal-old'"),
        ("--samples pairs.csv --frame camera", "are in tracker"),
        ("--samples pairs.csv --tip hand", "--tip needs --urdf"),
        ("--samples pairs.csv --method som --report r.html", "--report does not go with"),
        ("--urdf arm.urdf --report r.html", "--report needs --samples"),
    ],
)
def test_bad_input_ends_in_one_line_and_leaves_the_old_model(ik_som, tmp_path, options, cause):
    pairs = replace(WatchedArm(DRAWING, 52).pairs(30), calibration="cal-old")
    write_samples("pairs.csv", pairs)
    write_samples("still.csv", pairs.subset([0] * 30))
    (tmp_path / "model.npz").write_text("old")
    status, _, error = ik_som(f"train {options} -o model.npz")
    assert (status, len(error.splitlines())) == (2, 1)
    assert cause in error
    assert (tmp_path / "model.npz").read_text() == "old"
