"""Real pip on the Python beneath this environment, with a scratch home and tiny wheels for an index."""

import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import click
import pytest

from ik_som_ros.cli.install_extras import NEEDED

ROOT = Path(__file__).resolve().parents[2]
PYTHON = Path(sys.executable).resolve()
NAMES = [requirement.partition(">")[0] for requirement in NEEDED]


def package(name, version, needs=None):
    info = f"{name}-{version}.dist-info"
    requires = f"Requires-Dist: {needs}\n" if needs else ""
    return {
        f"{name}.py": f"VERSION = {version!r}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }


class Machine:
    """It has NumPy 1.26, and its index has NumPy 2."""

    def __init__(self, folder):
        self.home, self.system, self.index = folders = [
            folder / name for name in ("my home", "system", "index")
        ]
        for each in folders:
            each.mkdir()
        (self.system / "click").symlink_to(Path(click.__file__).parent)
        (self.system / "ik_som_ros").symlink_to(ROOT / "ik_som_ros")
        for name, text in package("numpy", "1.26.4").items():
            (self.system / name).parent.mkdir(exist_ok=True)
            (self.system / name).write_text(text)
        self.offer("numpy", "2.0")
        for name in set(NAMES) - {"numba"}:
            self.offer(name, "90")

    def offer(self, name, version, needs=None):
        with ZipFile(self.index / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            for path, text in package(name, version, needs).items():
                wheel.writestr(path, text)

    def python(self, *arguments, python=PYTHON):
        pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": self.index, "PIP_CONFIG_FILE": os.devnull}
        environment = {"PATH": os.defpath, "HOME": self.home, "PYTHONPATH": self.system, **pip}
        return subprocess.run(
            [python, *arguments], env=environment, cwd=self.home, capture_output=True, text=True
        )

    def install_extras(self):
        return self.python("-m", "ik_som_ros.cli.main", "install-extras")


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    if machine.python("-c", "import pip").returncode or not machine.python("-c", "import numba").returncode:
        pytest.skip(f"{PYTHON} lacks pip, or has numba already")
    return machine


def test_it_takes_the_newest_numba_that_suits_the_numpy_in_place(machine):
    machine.offer("numba", "90", needs="numpy<2")
    machine.offer("numba", "91", needs="numpy>=2")
    done = machine.install_extras()
    assert done.returncode == 0, done.stderr

    found = machine.python("-c", f"import numpy, {', '.join(NAMES)}; print(numba.VERSION, numba.__file__)")
    assert found.stdout.startswith(f"90 {machine.home}/.local/share/ik_som_ros/"), found.stderr
    assert not list(machine.home.rglob("numpy*"))

    # Another environment of the same Python may have another NumPy, so it must not see them.
    machine.python("-m", "venv", "--without-pip", "--system-site-packages", "other")
    assert "No module named" in machine.python("-c", "import numba", python="other/bin/python").stderr


def test_it_fails_rather_than_replace_numpy(machine):
    machine.offer("numba", "91", needs="numpy>=2")
    done = machine.install_extras()
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("error: pip could not install")
    assert not [*machine.home.rglob("numpy*"), *machine.home.rglob("*.pth")]
