"""A wheel built from an sdist, and used outside the checkout. It borrows this environment's libraries."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]


def run(*command, cwd, **environment):
    environment = {"PATH": os.defpath, "HOME": cwd, **environment}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def output(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    source, prefix = folder / "source", folder / "prefix"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "install", "log")
    )
    output(
        sys.executable, "-c", "from setuptools.build_meta import build_sdist; build_sdist('..')", cwd=source
    )
    venv.create(prefix, symlinks=True)
    libraries = [
        sysconfig.get_path("purelib"),
        *(path for path in sys.path if path.endswith("dist-packages")),
    ]
    next(prefix.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text("\n".join(libraries))
    install = ("-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile")
    output(prefix / "bin/python", *install, *folder.glob("*.tar.gz"), cwd=folder)
    shutil.rmtree(source)
    return prefix


def test_it_holds_every_module_and_shipped_file(prefix, tmp_path):
    def files(root, folder):
        paths = (root / folder).rglob("*")
        return {path.relative_to(root) for path in paths if path.is_file() and path.suffix != ".pyc"}

    assert files(next(prefix.glob("lib/*/site-packages")), "ik_som_ros") == files(ROOT, "ik_som_ros")
    for folder in ("config", "firmware"):
        assert files(prefix / "share/ik_som_ros", folder) == files(ROOT, folder)

    listed = dict(
        line.split(None, 1) for line in output(prefix / "bin/ik-som", "files", cwd=tmp_path).splitlines()
    )
    assert {"arm.urdf", "servos_maestro.yaml", "sketch"} <= set(listed)
    assert all(Path(path).is_file() and Path(path).is_relative_to(prefix) for path in listed.values())
    unknown = run(prefix / "bin/ik-som", "files", "leg.urdf", cwd=tmp_path)
    assert unknown.returncode == 2 and "arm.urdf" in unknown.stderr


def test_it_trains_and_solves(prefix, tmp_path, arm_chain):
    def ik_som(*arguments):  # uncompiled and from pairs, since compiling the solver afresh takes far longer
        return run(prefix / "bin/ik-som", *arguments, cwd=tmp_path, NUMBA_DISABLE_JIT="1")

    joints = np.random.default_rng(0).uniform(0.3, 0.7, (2000, 5))
    pairs, header = (
        np.hstack([joints, arm_chain.fingertips(joints)]),
        ",".join([*arm_chain.joint_names, *"xyz"]),
    )
    np.savetxt(tmp_path / "pairs.csv", pairs, delimiter=",", header=header, comments="")
    trained = ik_som("train", "--samples", "pairs.csv", "--method", "som", "-o", "arm.npz")
    assert trained.returncode == 0, trained.stderr
    target = arm_chain.fingertips([0.5] * 5)
    answer = json.loads(ik_som("solve", "arm.npz", *map(str, target), "--json").stdout)
    assert arm_chain.fingertips(answer["joints"]) == pytest.approx(target, abs=3e-3)


def test_a_node_says_what_it_needs(prefix, tmp_path):
    done = run(prefix / "bin/python", "-m", "ik_som_ros.nodes.ik_service", cwd=tmp_path)
    assert done.returncode != 0
    assert len(done.stderr.splitlines()) == 1 and "colcon" in done.stderr


def test_a_kernel_compiles_once_and_writes_nothing_to_the_install(prefix, tmp_path):
    script = (
        "from ik_som_ros.files import shipped; from ik_som_ros.kernels.forward import fingertips;"
        "from ik_som_ros.kinematics.urdf import read_chain;"
        "read_chain(shipped('config/arm.urdf')).fingertips([0] * 5); print(len(fingertips.stats.cache_hits))"
    )
    before = set(prefix.rglob("*"))
    assert [int(output(prefix / "bin/python", "-B", "-c", script, cwd=tmp_path)) for _ in range(2)] == [0, 1]
    assert set(prefix.rglob("*")) == before
