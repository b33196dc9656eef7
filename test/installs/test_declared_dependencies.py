"""Whatever the code imports, each way of installing supplies."""

import ast
import sys
from configparser import ConfigParser
from pathlib import Path
from xml.etree.ElementTree import parse

from ik_som_ros.cli.install_extras import NEEDED, OPTIONAL

ROOT = Path(__file__).resolve().parents[2]
SETUP = ConfigParser()
SETUP.read(ROOT / "setup.cfg")
REQUIRED = SETUP["options"]["install_requires"].split()
ROSDEP = {key.text for key in parse(ROOT / "package.xml").getroot() if key.tag in ("depend", "exec_depend")}
PIP_NAMES = {"serial": "pyserial", "yaml": "pyyaml", "sklearn": "scikit-learn", "llvmlite": "numba"}


def imported(paths):
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text()))]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {name.partition(".")[0] for name in names} - {"ik_som_ros", *sys.stdlib_module_names}


def names(requirements):
    return {requirement.partition(">")[0] for requirement in requirements}


def test_pip_supplies_every_import_outside_the_nodes():
    sources = [path for path in (ROOT / "ik_som_ros").rglob("*.py") if path.parent.name != "nodes"]
    needed = {PIP_NAMES.get(module, module) for module in imported(sources)}
    assert needed - names([*REQUIRED, *SETUP["options.extras_require"].values()]) == set()


def test_rosdep_and_install_extras_supply_every_import():
    modules = imported([*(ROOT / "ik_som_ros").rglob("*.py"), *(ROOT / "launch").glob("*.py")])
    left = {name for name in modules if not {name, f"{name}_py", f"python3-{name}"} & ROSDEP}
    assert {PIP_NAMES.get(name, name) for name in left} - names([*NEEDED, *OPTIONAL.values()]) == set()


def test_install_extras_asks_for_the_versions_that_pip_does():
    assert set(NEEDED) <= set(REQUIRED)
    assert dict(SETUP["options.extras_require"]) == OPTIONAL
