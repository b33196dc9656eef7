"""The entry point of ``ik-som``."""

from __future__ import annotations

import sys
from importlib import import_module

import click

from ik_som_ros.errors import IkSomError

COMMANDS = (
    "train",
    "solve",
    "info",
    "view",
    "calibrate-servos",
    "doctor",
    "import-bag",
    "evaluate",
    "simulate",
    "files",
    "install-extras",
)


class Commands(click.Group):
    """Loads ``command`` from the module named after the subcommand, and only when it is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module(f"ik_som_ros.cli.{cmd_name.replace('-', '_')}").command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
def ik_som() -> None:
    """Make a 3-D printed arm point at things. Units are metres and radians."""


def main() -> None:
    """Run one subcommand. Bad input ends in one line and exit status 2."""
    try:
        ik_som(prog_name="ik-som")
    except IkSomError as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(2)
    except MemoryError:
        click.echo("error: not enough memory for this input", err=True)
        sys.exit(2)
    except ModuleNotFoundError as error:
        click.echo(f"error: {error}; install it with: ik-som install-extras", err=True)
        sys.exit(2)


if __name__ == "__main__":
    main()
