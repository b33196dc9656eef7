"""A model in words."""

from __future__ import annotations

from ik_som_ros.kinematics.codes import Codes
from ik_som_ros.models.model import Model


def describe(model: Model) -> list[str]:
    lattice, chain = model.lattice, model.chain
    low, high = lattice.position.min(axis=0), lattice.position.max(axis=0)
    width = max(map(len, model.joint_names))
    lines = [
        f"frame: {model.frame or 'that of the pairs'}" + (f"; tip: {chain.tip_frame}" if chain else ""),
        "joints:",
    ]
    for j, name in enumerate(model.joint_names):
        unit = "m" if chain and chain.sliding[j] else "rad"
        lines.append(f"  {name:<{width}} {model.lower[j]:8.4f} to {model.upper[j]:7.4f} {unit}")
    extents = (f"{axis} {a:.3f} to {b:.3f}" for axis, a, b in zip("xyz", low, high, strict=True))
    cells = " × ".join(map(str, lattice.grid.rows.shape))
    lines += [
        f"workspace: {', '.join(extents)} m",
        f"lattice: {cells} cells of {lattice.grid.spacing * 1e3:.1f} mm, {len(lattice.joints)} nodes",
    ]
    if chain is None:
        lines.append("no kinematics: answers are one-step estimates, with the status unconfirmed")
        return lines
    axis = model.finger_axis
    lines += [
        "finger axis: "
        + ("unknown" if axis is None else " ".join(f"{v:g}" for v in axis) + " in the tip frame"),
        f"configuration codes: {', '.join(map(str, Codes.of(chain).possible))}",
    ]
    if model.obstacles:
        floor = [] if model.obstacles.floor is None else [f"the floor at z = {model.obstacles.floor:g}"]
        lines.append(
            "obstacles: " + ", ".join([*floor, *(box.name for box in model.obstacles.boxes), "its own links"])
        )
    if model.network:
        lines.append(f"network: {' → '.join(map(str, model.network.sizes))} units")
    return lines + (
        model.learned.describe() if model.learned else ["as drawn: not learned from measurements"]
    )
