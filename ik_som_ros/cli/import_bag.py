"""``ik-som import-bag``."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import click

from ik_som_ros.collection.settings import PairingSettings


def _pairing_options(function: Any) -> Any:
    for setting in reversed(fields(PairingSettings)):
        flag = f"--{setting.name.replace('_', '-')}"
        function = click.option(flag, default=setting.default, help=setting.metadata["help"])(function)
    return function


@click.command("import-bag")
@click.argument("bag")
@click.option(
    "-o", "--output", required=True, metavar="PAIRS.csv", help="The pairs file to write or replace."
)
@click.option("--joint-topic", multiple=True, help="A JointState topic. Repeat it to merge several.")
@click.option("--fingertip-topic", default="", help="A PointStamped or PoseStamped topic.")
@click.option("--fingertip-frame", default="", help="The fingertip's TF frame, in place of a topic.")
@click.option("--sensor-frame", default="", help="The TF frame to measure in, if not the marker's parent.")
@click.option("--joints", default="", metavar="A,B,...", help="The joints to record, base first, if not all.")
@_pairing_options
def command(bag: str, output: str, joint_topic: tuple[str, ...], joints: str, **options: Any) -> None:
    """Make a pairs file from a ROS 2 bag.

    BAG is the bag's folder, or one .mcap or .db3 file. Each pause of the arm gives one pair.
    """
    from tqdm import tqdm

    from ik_som_ros.collection.bags.importing import import_bag
    from ik_som_ros.collection.bags.sources import Sources

    settings = PairingSettings(
        **{setting.name: options.pop(setting.name) for setting in fields(PairingSettings)}
    )
    sources = Sources(joint_topic, joint_names=tuple(joints.replace(",", " ").split()), **options)
    with tqdm(unit=" messages", leave=False, disable=None, delay=1) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        imported = import_bag(bag, output, sources, settings, show)
    click.echo(imported.sources.describe())
    for remark in (*imported.losses, *imported.tally.remarks()):
        click.echo(remark)
    click.echo(f"{output}: {imported.tally.summary()}")
