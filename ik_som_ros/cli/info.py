"""``ik-som info``."""

from __future__ import annotations

import click


@click.command("info")
@click.argument("model")
def command(model: str) -> None:
    """Describe a model: its joints, frame, workspace and what it has learned."""
    from ik_som_ros.models.description import describe
    from ik_som_ros.models.model import Model

    click.echo("\n".join(describe(Model.load(model))))
