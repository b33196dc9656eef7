"""``ik-som evaluate``: score a model on measured pairs."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

import click

from ik_som_ros.cli.pairs import pairs_options


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("pairs_path", metavar="PAIRS")
@click.option(
    "--place", is_flag=True, help="Fit the pairs' frame to the model first, as for a sensor that has moved."
)
@pairs_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, in metres.")
def command(model_path: str, pairs_path: str, place: bool, as_json: bool, **reading: Any) -> None:
    """Score a model on measured joint/fingertip pairs."""
    from ik_som_ros.calibration.evaluation import evaluate, sliding_names
    from ik_som_ros.models.model import Model
    from ik_som_ros.samples import read_samples

    model = Model.load(model_path)
    slides = sliding_names(model.chain) if model.chain else None
    samples = read_samples(pairs_path, model.joint_names, prismatic=slides, **reading)
    result = evaluate(model, samples, place=place)
    if as_json:
        click.echo(json.dumps(asdict(result.score) | {"notes": result.notes}))
    else:
        worst = f"worst: {result.score.worst * 1e3:.2f} mm, on line {samples.lines[result.errors.argmax()]}"
        click.echo("\n".join([f"miss: {result.score}", worst, *result.notes]))
