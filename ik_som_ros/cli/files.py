"""``ik-som files``."""

from __future__ import annotations

import click

from ik_som_ros.errors import InputError
from ik_som_ros.files import shipped


@click.command("files")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """Print where the shipped arm, the example servo maps and the Arduino sketch are.

    With a NAME, such as arm.urdf, print that file's path alone.
    """
    config = shipped("config/arm.urdf").parent
    paths = {path.name: path for path in sorted(config.iterdir()) if path.is_file()}
    paths["sketch"] = shipped("firmware/ik_som_servos/ik_som_servos.ino")
    if name is None:
        width = max(map(len, paths))
        click.echo("\n".join(f"{known:<{width}}  {path}" for known, path in paths.items()))
    elif name in paths:
        click.echo(paths[name])
    else:
        raise InputError(f"no shipped file is named {name}; the names are {', '.join(paths)}")
