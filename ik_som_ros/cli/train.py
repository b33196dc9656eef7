"""``ik-som train``."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from ik_som_ros.cli.pairs import pairs_options
from ik_som_ros.errors import InputError
from ik_som_ros.files import check_outputs

if TYPE_CHECKING:
    from ik_som_ros.kinematics.chain import Chain
    from ik_som_ros.models.model import Model
    from ik_som_ros.models.training import LatticeSettings, Progress
    from ik_som_ros.samples import Samples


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
@click.option("--cells", type=int, help="Cells along the workspace's longest side. [default: 36]")
@click.option("--servo-map", metavar="YAML", help="Keep the joints within this servo map's soft limits.")
@pairs_options
@click.option("--report", metavar="FILE", help="Write what was learned from the pairs: .html, or .png.")
@click.option("--export-urdf", metavar="FILE", help="Write the geometry learned from the pairs.")
@click.option("-o", "--output", required=True, metavar="NPZ", help="The model file to write.")
def command(**given: Any) -> None:
    """Train a model from a URDF, from measured pairs, or from both."""
    from ik_som_ros.cli.progress import stages
    from ik_som_ros.models.description import describe

    options = Options(**given)
    with stages() as progress:
        if options.method == "som":
            model, notes = _lattice_alone(options, progress)
        else:
            model, notes = _with_chain(options, progress), []
        if options.method == "network":
            from ik_som_ros.models.network_training import with_network

            model = with_network(model, progress=progress)
        lines = describe(model) + notes + (_findings(options, model) if model.learned else [])
    model.save(options.output)  # Last, so that any failure leaves the old model as it was.
    click.echo("\n".join([*lines, f"wrote {options.output}"]))


@dataclass(frozen=True)
class Options:
    """The command's options. Those that make no sense together are refused."""

    urdf: str | None
    base: str | None
    tip: str | None
    samples: str | None
    method: str
    finger_axis: tuple[float, float, float] | None
    obstacles: str | None
    cells: int | None
    servo_map: str | None
    frame: str | None
    calibration: str | None
    report: str | None
    export_urdf: str | None
    output: str

    def __post_init__(self) -> None:
        if not (self.urdf or self.samples):
            raise InputError("give --urdf, --samples or both")
        if self.method == "som":
            unfit = ("urdf", "obstacles", "finger_axis", "servo_map", "report", "export_urdf")
            self._refuse(
                unfit, "does not go with --method som, which takes --samples alone and has no kinematics"
            )
        if not self.urdf:
            self._refuse(("base", "tip", "obstacles"), "needs --urdf")
        if not self.samples:
            self._refuse(("frame", "calibration", "report", "export_urdf"), "needs --samples")
        inputs = (self.urdf, self.samples, self.obstacles, self.servo_map)
        check_outputs((self.report, self.export_urdf, self.output), inputs)

    def _refuse(self, names: tuple[str, ...], reason: str) -> None:
        for name in names:
            if getattr(self, name):
                raise InputError(f"--{name.replace('_', '-')} {reason}")

    @property
    def settings(self) -> LatticeSettings:
        from ik_som_ros.models.training import LatticeSettings

        return LatticeSettings() if self.cells is None else LatticeSettings(cells=self.cells)


def _pairs(options: Options, chain: Chain | None = None) -> Samples:
    from ik_som_ros.calibration.evaluation import sliding_names
    from ik_som_ros.samples import read_samples

    return read_samples(
        str(options.samples),
        chain.joint_names if chain else None,
        prismatic=sliding_names(chain) if chain else None,
        calibration=options.calibration,
        frame=options.frame,
    )


def _lattice_alone(options: Options, progress: Progress) -> tuple[Model, list[str]]:
    from ik_som_ros.models.regression import usual_gap
    from ik_som_ros.models.training import train_from_pairs

    pairs = _pairs(options)
    model = train_from_pairs(
        pairs.joint_names,
        pairs.joints,
        pairs.positions,
        options.settings,
        frame=pairs.frame,
        progress=progress,
    )
    gap, trust = usual_gap(pairs.positions), model.lattice.trust
    sparse = (
        f"note: the pairs are sparse, about {gap * 1e3:.0f} mm apart, and a target over {trust * 1e3:.0f} mm "
        "from its node counts as unreachable; record more, or train without --method som"
    )
    return model, [sparse] * (gap > trust)


def _with_chain(options: Options, progress: Progress) -> Model:
    from ik_som_ros.hardware.servo_map import read_servo_map
    from ik_som_ros.kinematics.obstacles import read_obstacles
    from ik_som_ros.kinematics.urdf import read_chain
    from ik_som_ros.models.training import train_from_chain

    settings, axis = options.settings, options.finger_axis
    chain = read_chain(options.urdf, options.base, options.tip) if options.urdf else None
    fence = read_obstacles(options.obstacles) if options.obstacles else None
    servos = read_servo_map(options.servo_map) if options.servo_map else None
    limits = {servo.name: (servo.lower, servo.upper) for servo in servos.servos} if servos else None
    if chain and not options.samples:
        if limits:
            from ik_som_ros.calibration.framing import within

            chain = within(chain, limits)
        return train_from_chain(chain, settings, finger_axis=axis, obstacles=fence, progress=progress)

    from ik_som_ros.calibration.retraining import Start, retrain

    pairs = _pairs(options, chain)
    if servos and pairs.calibration not in ("", servos.fingerprint):
        raise InputError(
            f"{options.samples}: the pairs were recorded under the servo calibration {pairs.calibration}, "
            f"and {options.servo_map} is {servos.fingerprint}; collect them again"
        )
    return retrain(pairs, Start(chain, limits, fence, axis), settings, progress=progress)


def _findings(options: Options, model: Model) -> list[str]:
    """Write the report and the URDF, if asked, and say what was found."""
    from ik_som_ros.reports.findings import arm_findings, learned_parts, outlook

    chain, learned, study = learned_parts(model)
    lines = arm_findings(model) + [outlook(study)] * (not study.echo)
    if options.export_urdf:
        from ik_som_ros.kinematics.urdf_export import export_urdf

        drawn = (options.urdf, model.drawing) if options.urdf and model.drawing else None
        lines.append(
            f"wrote {options.export_urdf}: {export_urdf(options.export_urdf, chain, learned.backlash, drawn)}"
        )
    if options.report:
        from ik_som_ros.reports.page import write_report

        write_report(options.report, model)
        lines.append(f"wrote {options.report}")
    return lines
