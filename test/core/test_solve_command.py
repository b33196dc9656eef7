import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sample_arms import planar_arm, postures, true_tips

from ik_som_ros.cli.main import main
from ik_som_ros.solver import Solver


@pytest.fixture
def ik_som(planar, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    planar.model.save("arm.npz")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["ik-som", *line.split()])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, *capsys.readouterr()

    return run


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_train_then_solve_in_real_processes(planar, tmp_path):
    def run(line):
        command = [sys.executable, "-m", "ik_som_ros.cli.main", *line.split()]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    (tmp_path / "arm.urdf").write_text(planar_arm())
    trained = run("train --urdf arm.urdf -o arm.npz")
    assert "finger axis: 1 0 0" in trained.stdout and "learning the lattice" in trained.stderr
    answer = json.loads(run("solve arm.npz -0.25 -1e-1 0.15 --json").stdout)
    assert answer["ok"] and answer["joint_names"] == planar.joint_names
    assert (
        np.linalg.norm(true_tips(planar_arm(), planar.model.chain, answer["joints"]) - (-0.25, -0.1, 0.15))
        <= 1e-5
    )


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("info arm.npz", 0, "configuration codes: 0, 2, 4, 6"),
        ("solve arm.npz 3 1 0.5 --aim", 0, "solved"),
        ("solve arm.npz 0.25 0 0.05 --along 0 0 -1 --seed 0,-1,2,1,0", 0, "-1.077"),
        ("solve arm.npz 0.3 0 0.1 --code 2", 0, "code 2"),
        ("solve arm.npz 0.3 0 0.1 --all-codes", 0, "code 6"),
        ("solve arm.npz 0.25 0.1 0.15 --pose 0 0 0 1", 1, "orientation"),
        ("solve arm.npz 0.25 0.1 0.15 --pose 0 0 0 1 --best-effort", 1, "0.381 rad"),
        ("solve arm.npz 0.3 0 0.1 --raw", 1, "approximate"),
        ("solve arm.npz 300 0 100", 1, "millimetres"),
        ("solve arm.npz 0.3 0 0.1 --to 0.3 0.01 0.1", 0, "11 of 11"),
        ("solve arm.npz 0.4005 0 0.1 --to 0.6005 0 0.1", 1, "point 100"),
        ("solve arm.npz 0.4005 0 0.1 --to 0.6005 0 0.1 --json", 1, '"unreachable", "failed_at": 100}'),
    ],
)
def test_answers(ik_som, line, status, words):
    code, out, err = ik_som(line)
    assert code == status and words in out + err


def test_a_file_of_targets(ik_som, planar, tmp_path):
    (tmp_path / "targets.csv").write_text("Targets\n\nX (mm);Y (mm);Z (mm)\n250;100;150\n2000;0;0\n")
    code, out, _ = ik_som("solve arm.npz targets.csv")
    first, second = table(out)
    assert (code, first["status"], second["status"]) == (1, "solved", "unreachable")
    np.testing.assert_allclose(
        planar.fingertip([first[name] for name in planar.joint_names]), (0.25, 0.1, 0.15), atol=1e-5
    )


def test_a_file_in_millimetres_gets_the_hint_and_its_line(ik_som, tmp_path):
    (tmp_path / "targets.csv").write_text("x,y,z\n0.3,0,0.1\n\n300,0,100\n")
    code, _, err = ik_som("solve arm.npz targets.csv")
    assert code == 1 and "1 of 2 solved; line 4: out of reach" in err and "millimetres" in err


def test_a_file_of_targets_in_the_sensors_frame(ik_som, tmp_path):
    solver = Solver.load(path := Path(__file__).parents[1] / "data" / "learned_v1.npz")
    learned, point = solver.model.learned, solver.model.lattice.position[len(solver.model.lattice.index) // 2]
    seen = np.linalg.solve(learned.sensor_pose, [*point, 1])[:3]
    assert np.linalg.norm(seen - point) > 0.1
    (tmp_path / "targets.csv").write_text("x,y,z,frame\n{},{},{},{}\n".format(*seen, learned.sensor_frame))
    code, out, _ = ik_som(f"solve {path} targets.csv --json")
    assert code == 0
    np.testing.assert_allclose(solver.fingertip(json.loads(out)[0]["joints"]), point, atol=1e-5)


@pytest.mark.parametrize("output", ["./arm.npz", "targets.csv"])
def test_the_answers_never_replace_an_input(ik_som, tmp_path, output):
    (tmp_path / "targets.csv").write_text("x,y,z,note\n0.3,0,0.1,cup\n")
    before = (tmp_path / output).read_bytes()
    code, _, err = ik_som(f"solve arm.npz targets.csv -o {output}")
    assert code == 2 and "named twice" in err and (tmp_path / output).read_bytes() == before


@pytest.mark.parametrize(
    ("output", "cause"),
    [("absent/new.npz", "no folder"), (".", "not a regular file"), ("n" * 300, "too long")],
)
def test_an_unusable_output_is_noticed_before_training(ik_som, tmp_path, output, cause):
    (tmp_path / "arm.urdf").write_text(planar_arm())
    code, _, err = ik_som(f"train --urdf arm.urdf -o {output}")
    assert code == 2 and len(err.splitlines()) == 1 and cause in err


def test_a_file_of_directions_as_a_path(ik_som, tmp_path):
    (tmp_path / "targets.csv").write_text(
        "x,y,z,dx,dy,dz\n" + "".join(f"0.25,{y / 100},0.05,0,0,-1\n" for y in range(9))
    )
    assert ik_som("solve arm.npz targets.csv --path -o out.csv")[0] == 0
    pitches = [
        sum(float(row[f"j{j}"]) for j in (2, 3, 4)) for row in table((tmp_path / "out.csv").read_text())
    ]
    np.testing.assert_allclose(np.sin(pitches), np.ones(9), atol=1e-6)


def test_pairs_alone_answer_unconfirmed(ik_som, planar, tmp_path):
    joints = 0.2 * postures(planar.model.chain, 3000) + (0, -1, 2, -1, 0)
    rows = np.hstack([joints, planar.fingertip(joints)])
    np.savetxt("pairs.csv", rows, delimiter=",", header="j1,j2,j3,j4,j5,x,y,z", comments="")
    assert ik_som("train --samples pairs.csv --method som -o som.npz")[0] == 0
    code, out, _ = ik_som("solve som.npz 0.3 0 0.1 --json")
    answer = json.loads(out)
    assert (code, answer["status"], answer["error"]) == (1, "unconfirmed", None)
    np.testing.assert_allclose(planar.fingertip(answer["joints"]), (0.3, 0, 0.1), atol=0.003)


@pytest.mark.parametrize(("count", "sparse"), [(150, True), (20_000, False)])
def test_pairs_alone_say_when_they_are_too_sparse(ik_som, planar, count, sparse):
    joints = postures(planar.model.chain, count)
    rows = np.hstack([joints, planar.fingertip(joints)])
    np.savetxt("pairs.csv", rows, delimiter=",", header="j1,j2,j3,j4,j5,x,y,z", comments="")
    code, out, _ = ik_som("train --samples pairs.csv --method som -o som.npz")
    assert code == 0 and ("the pairs are sparse" in out) == sparse


LOOP = planar_arm().replace('<parent link="l0"/>', '<parent link="tip"/>')
STILL = "a,b,x,y,z\n" + "0.1,0.2,0.3,0.1,0.2\n" * 40


@pytest.mark.parametrize(
    ("line", "content", "cause"),
    [
        ("train --urdf input", "", "empty"),
        ("train --urdf input", LOOP, "loop"),
        ("train --urdf absent", "", "no such file"),
        ("train --urdf input --cells 9999", planar_arm(), "limit"),
        ("train --urdf input --finger-axis 0 0 0", planar_arm(), "finger axis"),
        ("train --samples input --method som", STILL, "move"),
        ("train --samples input", STILL, "move"),
        ("train", "", "--urdf"),
        ("solve arm.npz input", "x,y,z\n0.1,nan,0.2\n", "line 2"),
        ("solve arm.npz input", "x,y,z,frame\n0.3,0,0.1,camera\n", "unknown frame 'camera'"),
        ("solve arm.npz input --frame l0", "x,y,z,frame\n0.3,0,0.1,camera\n", "are in camera"),
        ("solve arm.npz input", "x,y,z,Roll,Pitch,Yaw\n0.3,0,0.1,0,0,1\n", "qx, qy, qz, qw"),
        (f"solve {'n' * 300} 0 0 0", "", "too long"),
        ("solve input 0 0 0", "not a model", "not a usable model"),
        ("solve arm.npz nan 0 0", "", "nan"),
        ("solve arm.npz 0.1 0.2", "", "X Y Z"),
        ("solve arm.npz 0.1 0.2 0.3 --jsno", "", "--jsno"),
        ("solve arm.npz 0.3 0 0.1 --seed 0,-60,120,-60,0", "", "degrees"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_input_gives_one_line_and_leaves_the_old_output(ik_som, tmp_path, line, content, cause):
    (tmp_path / "input").write_text(content)
    (tmp_path / "out").write_text("old")
    code, _, err = ik_som(f"{line} -o out")
    assert code == 2 and len(err.splitlines()) == 1 and cause in err
    assert (tmp_path / "out").read_text() == "old"
