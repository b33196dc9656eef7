"""``ik-som solve``."""

from __future__ import annotations

import json
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from ik_som_ros.errors import InputError
from ik_som_ros.files import check_outputs

if TYPE_CHECKING:
    from ik_som_ros.solver import Batch, Result, Solver
    from ik_som_ros.tables import Targets


# Unknown options pass through as arguments, so that a coordinate may be negative.
@click.command("solve", context_settings={"ignore_unknown_options": True})
@click.argument("model")
@click.argument("target", nargs=-1, metavar="X Y Z | TARGETS.csv")
@click.option("--aim", is_flag=True, help="Point the finger's ray through the target.")
@click.option(
    "--along", "direction", nargs=3, type=float, metavar="X Y Z", help="Also set the finger's direction."
)
@click.option(
    "--pose", "orientation", nargs=4, type=float, metavar="X Y Z W", help="Also set the tip's quaternion."
)
@click.option("--seed", metavar="Q1,Q2,...", help="Stay near this posture.")
@click.option("--tolerance", default=1e-5, help="Metres.")
@click.option("--angle-tolerance", default=1e-4, help="Radians.")
@click.option("--code", type=int, help="Demand this configuration code.")
@click.option("--all-codes", is_flag=True, help="List one solution for each code.")
@click.option("--best-effort", is_flag=True, help="Where the goal cannot be met, favour the position.")
@click.option("--raw", is_flag=True, help="The lattice's or network's estimate, unrefined.")
@click.option("--frame", help="The targets' frame. [default: the file's, or the model's]")
@click.option("--path", "as_path", is_flag=True, help="Solve the file's targets as one continuous path.")
@click.option(
    "--to", "end", nargs=3, type=float, metavar="X Y Z", help="Solve the line from the target to here."
)
@click.option("--step", default=0.001, help="Metres between the points of a line.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("-o", "--output", metavar="CSV", help="Write the answers to a file.")
def command(
    model: str,
    target: tuple[str, ...],
    aim: bool,
    all_codes: bool,
    raw: bool,
    as_path: bool,
    end: tuple[float, float, float] | None,
    step: float,
    as_json: bool,
    output: str | None,
    **options: Any,
) -> None:
    """Find joint angles for a target, or for each row of a file.

    Exits with 0 if solved, 1 if not, and 2 for bad input.
    """
    from ik_som_ros.solver import Solver
    from ik_som_ros.solver.requests import line_points

    file = target[0] if len(target) == 1 else None
    if file and (end or all_codes):
        raise InputError("--to and --all-codes take X Y Z, not a file")
    if all_codes and (end or as_path or output or options["code"] is not None):
        raise InputError("--all-codes does not go with --to, --path, --code or --output")
    check_outputs([output], [model, file])
    targets = _read(target, options["frame"])
    if end:
        targets = replace(targets, points=line_points(targets.points[0], end, step))
    request = _request(targets, aim, raw, options)
    solver = Solver.load(model)

    if end or as_path:
        path = solver.path(targets.points, **request)
        if ok := path.ok:
            _show_many(solver, targets, path.steps, as_json, output)
        else:
            if as_json:
                click.echo(json.dumps({"ok": False, "status": path.status, "failed_at": path.failed_at}))
            click.echo(f"{path.message}; that is {_place(targets, len(path.steps))}", err=True)
    elif file or output:
        batch = solver.solve_many(targets.points, **request)
        _show_many(solver, targets, batch, as_json, output)
        ok = bool(batch.ok.all())
    else:
        results = solver.solutions(targets.points[0], **request) if all_codes else []
        results = results or [solver.solve(targets.points[0], **request)]
        answers = [_as_json(solver, result) for result in results]
        words = "\n\n".join(_in_words(solver, result) for result in results)
        click.echo(json.dumps(answers if all_codes else answers[0]) if as_json else words)
        ok = results[0].ok
    sys.exit(0 if ok else 1)


def _request(targets: Targets, aim: bool, raw: bool, options: dict[str, Any]) -> dict[str, Any]:
    """The solver's keywords. A direction or an orientation among the options overrides the file's."""
    direction = options["direction"] or targets.directions
    orientation = options["orientation"] or targets.orientations
    goal = "pose" if orientation is not None else "along" if direction is not None else "reach"
    return options | {
        "goal": "aim" if aim else goal,
        "direction": direction,
        "orientation": orientation,
        "frame": targets.frame,
        "refine": not raw,
        "seed": options["seed"] and _floats(options["seed"].replace(",", " ").split(), "--seed"),
    }


def _floats(words: Any, what: str) -> list[float]:
    try:
        return [float(word) for word in words]
    except ValueError as error:
        raise InputError(f"{what} takes numbers, not {' '.join(words)}") from error


def _read(target: tuple[str, ...], frame: str | None) -> Targets:
    import numpy as np

    from ik_som_ros.tables import Targets, read_targets

    if len(target) == 3:
        return Targets(np.array([_floats(target, "X Y Z")]), frame=frame or "")
    if len(target) != 1:
        raise InputError(
            f"expected X Y Z or one CSV file after the model, not: {' '.join(target) or 'nothing'}"
        )
    return read_targets(target[0], frame)


def _place(targets: Targets, row: int) -> str:
    return (
        f"line {targets.lines[row]}" if targets.lines else str(tuple(targets.points[row].round(9).tolist()))
    )


def _as_json(solver: Solver, result: Result) -> dict[str, object]:
    return result.as_dict() | {"joint_names": solver.joint_names}


def _in_words(solver: Solver, result: Result) -> str:
    errors = f"{result.error * 1e3:.2g} mm" + f" and {result.angle_error:.2g} rad" * (result.angle_error > 0)
    lines = [f"solved to {errors} by the model, code {result.code}" if result.ok else result.message]
    width = max(map(len, solver.joint_names))
    lines += [
        f"  {name:<{width}} {q:10.6f}" for name, q in zip(solver.joint_names, result.joints, strict=True)
    ]
    return "\n".join(lines + (solver.model.learned.describe()[:1] if solver.model.learned else []))


def _show_many(solver: Solver, targets: Targets, batch: Batch, as_json: bool, output: str | None) -> None:
    from ik_som_ros.tables import format_rows, write_table

    if as_json:
        click.echo(json.dumps([_as_json(solver, batch[row]) for row in range(len(batch))]))
    if output or not as_json:
        header = ["x", "y", "z", *solver.joint_names, "status", "error", "angle_error", "code"]
        columns = (
            *targets.points.T,
            *batch.joints.T,
            batch.status,
            batch.error,
            batch.angle_error,
            batch.code,
        )
        rows = zip(*(column.tolist() for column in columns), strict=True)
        if output:
            write_table(output, header, rows)
        else:
            click.echo(format_rows([header, *rows]), nl=False)
    first = int(batch.ok.argmin())
    failure = "" if batch.ok[first] else f"; {_place(targets, first)}: {batch[first].message}"
    click.echo(f"{batch.ok.sum()} of {len(batch)} solved{failure}", err=True)
