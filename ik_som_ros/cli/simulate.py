"""``ik-som simulate``: a simulated controller on a pseudo-terminal, for trying the tools without ROS."""

from __future__ import annotations

import math
import signal
import time
from contextlib import suppress

import click


@click.command(short_help="Offer a simulated controller on a port.")
@click.option("--port", required=True, help="Where to make the port, such as /tmp/arm.")
@click.option("--servo-map", help="Chooses the controller and its servos.  [default: the shipped arm's]")
def command(port: str, servo_map: str | None) -> None:
    """Offer a simulated controller on a port, and print its servos' angles as they change. Ctrl-C ends it."""
    from ik_som_ros.files import shipped
    from ik_som_ros.hardware.servo_map import read_servo_map
    from ik_som_ros.simulation.rig import Rig
    from ik_som_ros.simulation.virtual_port import VirtualPort

    servos = read_servo_map(servo_map or shipped("config/servos.yaml"))
    rig, shown = Rig(servos), ""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with VirtualPort(rig.board, port, servos.baud) as virtual, suppress(KeyboardInterrupt):
        virtual.after_exchange = lambda data, now: rig.step(0.0)
        click.echo(f"A simulated {servos.controller} controller is on {virtual.path}")
        while True:
            line = "  ".join(
                f"{s.name} {math.degrees(angle):.1f}°" if s.channel in rig.board.pulses else f"{s.name} limp"
                for s, angle in zip(servos.servos, rig.angles, strict=True)
            )
            if line != shown:
                click.echo(shown := line)
            time.sleep(0.2)
