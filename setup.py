"""Packaging for pip: the library and ``ik-som``, without ROS. colcon uses CMakeLists.txt."""

from pathlib import Path

from setuptools import setup

# The same layout as an ament install, so that one lookup finds the files in both.
SHIPPED = sorted(p for top in ("config", "firmware") for p in Path(top).rglob("*") if p.is_file())

setup(data_files=[(f"share/ik_som_ros/{path.parent}", [str(path)]) for path in SHIPPED])
