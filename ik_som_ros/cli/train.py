"""``ik-som train``."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from ik_som_ros.errors import InputError

if TYPE_CHECKING:
    from ik_som_ros.models.model import Model


@click.command("train")
@click.option("--urdf", metavar="FILE", help="The arm as drawn: URDF or xacro.")
@click.option("--base", metavar="LINK", help="The base link. [default: the root]")
@click.option("--tip", metavar="LINK", help="The fingertip's link. [default: the only leaf]")
@click.option("--samples", metavar="CSV", help="Joint/fingertip pairs from the real arm.")
@click.option(
    "--method",
    type=click.Choice(["lattice", "som", "network"]),
    default="lattice",
    help="som: the lattice from pairs alone, with no kinematics. network: add the neural model.",
)
@click.option(
    "--finger-axis", nargs=3, type=float, metavar="X Y Z", help="The finger's direction in the tip frame."
)
@click.option(
    "--obstacles", metavar="YAML", help="A floor, keep-out boxes and link radii, kept in the model."
)
@click.option("--cells", type=int, help="Cells along the workspace's longest side. [default: 48]")
@click.option("-o", "--output", required=True, metavar="NPZ", help="The model file to write.")
def command(
    urdf: str | None,
    base: str | None,
    tip: str | None,
    samples: str | None,
    method: str,
    finger_axis: tuple[float, float, float] | None,
    obstacles: str | None,
    cells: int | None,
    output: str,
) -> None:
    """Train a model from a URDF, from measured pairs, or from both."""
    from ik_som_ros.cli.progress import stages
    from ik_som_ros.kinematics.obstacles import read_obstacles
    from ik_som_ros.kinematics.urdf import read_chain
    from ik_som_ros.models.description import describe
    from ik_som_ros.models.training import LatticeSettings, train_from_chain, train_from_pairs
    from ik_som_ros.samples import read_samples

    if not (urdf or samples):
        raise InputError("give --urdf, --samples or both")
    if method == "som" and (urdf or obstacles or finger_axis or not samples):
        raise InputError(
            "--method som takes --samples alone: it has no kinematics for a URDF, obstacles or a finger"
        )
    settings = LatticeSettings() if cells is None else LatticeSettings(cells=cells)
    chain = read_chain(urdf, base, tip) if urdf else None
    fence = read_obstacles(obstacles) if obstacles else None

    model: Model
    with stages() as progress:
        if method == "som" and samples:
            pairs = read_samples(samples)
            model = train_from_pairs(
                pairs.joint_names,
                pairs.joints,
                pairs.positions,
                settings,
                frame=pairs.frame,
                progress=progress,
            )
        elif chain and not samples:
            model = train_from_chain(
                chain, settings, finger_axis=finger_axis, obstacles=fence, progress=progress
            )
        else:
            raise InputError("fitting a chain to pairs is not available")
    model.save(output)
    click.echo("\n".join([*describe(model), f"wrote {output}"]))
