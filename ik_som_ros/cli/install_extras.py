"""``ik-som install-extras``: what rosdep cannot supply, without changing the system's Python."""

from __future__ import annotations

import os
import re
import site
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from ik_som_ros.errors import IkSomError
from ik_som_ros.files import atomic_write

NEEDED = ("mcap>=1.1", "numba>=0.59", "rosbags>=0.10", "threadpoolctl>=3.1", "zstandard>=0.19")
OPTIONAL = {"network": "scikit-learn>=1.2", "view": "viser>=1.1"}
_PYTHON = "python{}.{}".format(*sys.version_info)


@click.command("install-extras")
@click.argument("optional", nargs=-1, type=click.Choice(list(OPTIONAL)))
def command(optional: tuple[str, ...]) -> None:
    """Install numba and the bag readers, for this user and this Python.

    Every other package, NumPy included, keeps its version, and no system folder is touched.
    Add `network` to train the neural model, or `view` for the 3-D page.
    """
    wanted = [*NEEDED, *(OPTIONAL[name] for name in optional)]
    if find_spec("pip") is None:
        raise IkSomError(
            f"{sys.executable} has no pip; install it, for example with: apt install python3-pip"
        )
    if sys.prefix != sys.base_prefix:
        _install(wanted, Path(sys.prefix), _pins(sys.path, wanted))
        click.echo(f"installed into the virtual environment {sys.prefix}")
        return
    if not site.ENABLE_USER_SITE:
        raise IkSomError("this Python ignores the user's packages; unset PYTHONNOUSERSITE and try again")

    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    folder = data / "ik_som_ros" / _PYTHON
    packages = str(folder / "lib" / _PYTHON / "site-packages")
    link = Path(site.getusersitepackages()) / "ik_som_ros_extras.pth"
    _prepare(folder, link)
    _install(wanted, folder, _pins([path for path in sys.path if path != packages], wanted))
    with atomic_write(link) as file:
        # Other Pythons of this version read the same file, and may have another NumPy.
        file.write(f"import sys; sys.prefix == {sys.prefix!a} and sys.path.append({packages!a})\n".encode())
    click.echo(f"installed into {folder}\nTo undo it, delete that folder and {link}")


def _prepare(folder: Path, link: Path) -> None:
    """A virtual environment that sees the system's packages, so that pip adds only what they lack."""
    import venv

    try:
        venv.create(folder, system_site_packages=True, symlinks=True)
        link.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise IkSomError(f"cannot write {error.filename}: {error.strerror}") from error


def _pins(path: list[str], wanted: list[str]) -> list[str]:
    """Each package on ``path`` at its present version, but for those ``wanted``."""
    from importlib.metadata import distributions

    found = reversed([package.metadata for package in distributions(path=path)])  # the first on the path wins
    versions = {
        re.sub(r"[-_.]+", "-", info["Name"]).lower(): info["Version"] for info in found if "Name" in info
    }
    free = {requirement.partition(">")[0] for requirement in wanted}
    # pip refuses the versions that some distributions make up, such as 1.1build1.
    standard = re.compile(r"\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[a-z0-9.]+)?")
    return [
        f"{name}=={version}"
        for name, version in versions.items()
        if name not in free and standard.fullmatch(version)
    ]


def _install(wanted: list[str], environment: Path, pins: list[str]) -> None:
    import subprocess
    from tempfile import NamedTemporaryFile

    with NamedTemporaryFile("w", suffix=".txt") as constraints:
        print(*pins, sep="\n", file=constraints, flush=True)
        pip = [str(environment / "bin" / "python"), "-m", "pip", "install", "--no-user", "--prefer-binary"]
        failed = subprocess.run(
            [*pip, "--no-warn-script-location", "-c", constraints.name, *wanted]
        ).returncode
    if failed:
        raise IkSomError("pip could not install the extras, for the reason that it gives above")
