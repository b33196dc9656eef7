"""``ik-som calibrate-servos``: measure each servo, and write the servo map."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ik_som_ros.errors import InputError
from ik_som_ros.hardware.wirings import WIRINGS

if TYPE_CHECKING:
    from ik_som_ros.cli.keyboard import Keyboard
    from ik_som_ros.hardware.controllers.interface import Controller
    from ik_som_ros.hardware.map_editor import MapEditor

TICK_SECONDS = 0.02


@click.command(short_help="Measure each servo, and write the servo map.")
@click.option("--port", required=True, help="The controller's serial port.")
@click.option("-o", "--output", required=True, help="The servo map to write. An existing one is updated.")
@click.option("--joint", "joints", multiple=True, help="Calibrate only this joint. May be repeated.")
@click.option(
    "--urdf", help="Take the joints' names from this arm.  [default: the map's, or the shipped arm's]"
)
@click.option("--base", help="The URDF's base link.")
@click.option("--tip", help="The URDF's tip link.")
@click.option(
    "--controller", type=click.Choice(list(WIRINGS), case_sensitive=False), help="[default: arduino]"
)
@click.option("--baud", type=click.IntRange(9600, 4_000_000), help="[default: the controller's usual one]")
def command(
    port: str,
    output: str,
    joints: tuple[str, ...],
    urdf: str | None,
    base: str | None,
    tip: str | None,
    controller: str | None,
    baud: int | None,
) -> None:
    """Jog one servo at a time, and record its known angles, soft limits and park.

    Nothing moves until you press e. The map is saved after each joint, and servos are left holding.
    """
    from ik_som_ros.cli.keyboard import keyboard
    from ik_som_ros.hardware.calibrator import KEYS
    from ik_som_ros.hardware.connection import Connector
    from ik_som_ros.hardware.map_editor import MapEditor
    from ik_som_ros.hardware.ports import PLUG_ADVICE

    editor = MapEditor(output, controller, baud)
    if not sys.stdin.isatty():
        raise InputError("calibrate-servos moves servos by key, so it needs a terminal")
    if not os.path.lexists(Path(port).expanduser()):
        raise InputError(f"{port} does not exist. {PLUG_ADVICE}")
    names = joints or [
        name
        for name in _joint_names(editor, urdf, base, tip)
        if name not in editor.servos or click.confirm(f"{name} is in the map already. Calibrate it again?")
    ]
    channels = _ask_channels(editor, names)
    device, description = Connector(port, editor.controller, editor.baud, list(channels.values()))()
    click.echo(
        f"{description}\n\n{KEYS}\n\nSupport the arm: a limp servo lets it fall, and jumps when energised."
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with closing(device.link.wire), keyboard() as keys, suppress(KeyboardInterrupt, EOFError):
        for name in names:
            if not _calibrate(name, channels[name], device, editor, keys):
                break
    click.echo(
        f"{editor.path} has: {', '.join(editor.servos) or 'nothing'}. Any energised servo keeps holding."
    )


def _joint_names(editor: MapEditor, urdf: str | None, base: str | None, tip: str | None) -> Sequence[str]:
    from ik_som_ros.files import shipped
    from ik_som_ros.hardware.servo_map import read_servo_map

    if urdf:
        from ik_som_ros.kinematics.urdf import read_chain

        return read_chain(urdf, base, tip).joint_names
    ours = read_servo_map(shipped("config/servos.yaml")).joint_names
    return ours if set(editor.servos) <= set(ours) else list(editor.servos)


def _ask_channels(editor: MapEditor, names: Sequence[str]) -> dict[str, int]:
    """The channels of all the joints, so that going limp covers the whole arm."""
    from ik_som_ros.hardware.servos import MAX_SERVOS

    if len({*editor.servos, *names}) > MAX_SERVOS:
        raise InputError(f"a servo map holds at most {MAX_SERVOS} joints")
    channels = {name: servo.channel for name, servo in editor.servos.items()}
    for name in names:
        taken = {channel for other, channel in channels.items() if other != name}
        free = [channel for channel in editor.wiring.channels if channel not in taken]
        channels[name] = click.prompt(f"Channel of {name}", channels.get(name, free[0]), type=int)
        while channels[name] not in free:
            channels[name] = click.prompt(
                "That channel is taken or does not exist. Another", free[0], type=int
            )
    return channels


def _calibrate(name: str, channel: int, device: Controller, editor: MapEditor, keys: Keyboard) -> bool:
    """Run one joint's session. False if the user quit."""
    from ik_som_ros.hardware.calibrator import Calibrator
    from ik_som_ros.hardware.jogger import Jogger

    jogger = Jogger(device, channel, editor.wiring, editor.first_pulse(name))
    calibrator = Calibrator(name, channel, jogger, editor.save, keys.say)
    keys.say(f"\n{name}, on channel {channel}")
    due = time.monotonic()
    try:
        while not calibrator.saved:
            keys.show(calibrator.prompt())
            for key in keys.keys(max(due - time.monotonic(), 0.0)):
                if key == "q":
                    return False
                if not calibrator.saved or key == " ":
                    calibrator.press(key)
            if time.monotonic() >= due:
                due = time.monotonic() + max(TICK_SECONDS, device.link.seconds_for(device.update_bytes))
                calibrator.tick()
    finally:
        jogger.release()
    keys.say(f"saved {name}")
    return True
