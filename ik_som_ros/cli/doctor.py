"""``ik-som doctor``: why the arm does not answer, and what to do about it."""

from __future__ import annotations

import sys
from itertools import chain

import click

from ik_som_ros.hardware.wirings import WIRINGS


@click.command(short_help="Check the port, the controller and the servo map.")
@click.option("--port", help="The controller's serial port.  [default: the only USB serial port]")
@click.option("--servo-map", help="Names the controller and its channels, and is checked too.")
@click.option("--model", help="A model to compare with the servo map.")
@click.option(
    "--controller",
    type=click.Choice(list(WIRINGS), case_sensitive=False),
    help="What to expect when there is no servo map yet.  [default: arduino, or maestro by its USB id]",
)
def command(port: str | None, servo_map: str | None, model: str | None, controller: str | None) -> None:
    """List the ports and shake hands with the controller, moving nothing. Exits with 1 on a fault."""
    from ik_som_ros.errors import InputError
    from ik_som_ros.hardware import checkup
    from ik_som_ros.hardware.servo_map import read_servo_map

    if model and not servo_map:
        raise InputError("--model is compared with a servo map; give --servo-map too")
    servos = read_servo_map(servo_map) if servo_map else None
    if servos and controller not in (None, servos.controller):
        raise InputError(f"--controller is {controller}, but the servo map says {servos.controller}")
    loaded = None
    if model:
        from ik_som_ros.models.model import Model

        loaded = Model.load(model)
    of_map = checkup.check_servo_map(servos, loaded) if servos else ()
    levels = set()
    for finding in chain(checkup.check_ports(port, controller, servos), of_map):
        click.echo(f"{finding.level:<6}{finding.text}")
        levels.add(finding.level)
    sys.exit(1 if checkup.FAULT in levels else 0)
