"""Run scenarios, each in a process of its own, and print their figures beside the targets."""

from __future__ import annotations

import os
import subprocess
import sys
from importlib import import_module

import click

SCENARIOS = (
    *("reach", "goals", "lattice", "network", "commands", "service"),
    *("driver", "learning", "landing", "bags", "stress"),
)


@click.command()
@click.option("--quick", is_flag=True, help="Smaller inputs: a check, not a measurement.")
@click.argument("names", nargs=-1, type=click.Choice(SCENARIOS))
def main(quick: bool, names: tuple[str, ...]) -> None:
    """Run the named scenarios, or all. A missed target is printed; only a crash fails."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if len(names) == 1:
        print(f"\n== {names[0]} ==", flush=True)
        for figure in import_module(f"benchmarks.{names[0]}").run(quick):
            print(figure, flush=True)
        return
    command = [sys.executable, "-m", "benchmarks", *["--quick"] * quick]
    crashed = [name for name in names or SCENARIOS if subprocess.run([*command, name]).returncode]
    if crashed:
        sys.exit(f"these scenarios crashed: {', '.join(crashed)}")


main()
