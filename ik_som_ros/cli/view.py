"""``ik-som view``."""

from __future__ import annotations

import signal
import sys
from contextlib import suppress
from importlib.util import find_spec

import click

from ik_som_ros.errors import IkSomError


@click.command("view")
@click.argument("model", required=False)
@click.option(
    "--port", type=click.IntRange(0, 65000), default=8080, help="If it is taken, the next free one is used."
)
@click.option("--browser/--no-browser", default=True, help="Open the page, when run in a terminal.")
def command(model: str | None, port: int, browser: bool) -> None:
    """Drag a target in 3-D and watch MODEL, or else the shipped arm, follow. It moves no hardware."""
    if find_spec("viser") is None:
        raise IkSomError("the 3-D view needs viser; run: ik-som install-extras view")
    from ik_som_ros.cli.progress import stages
    from ik_som_ros.models.training import shipped_model_path
    from ik_som_ros.solver import Solver

    with stages() as progress:
        solver = Solver.load(shipped_model_path(progress) if model is None else model)
    from ik_som_ros.viewer.page import LOOPBACK, LocalServer, Page

    server = LocalServer(port)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        Page(server, solver)
        address = f"http://{LOOPBACK}:{server.get_port()}"
        click.echo(f"open {address} and drag the target; Ctrl-C ends")
        if browser and sys.stdout.isatty():
            click.launch(address)
        server.sleep_forever()
    server.stop()
