"""One measured figure, and its target."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """``at_least`` and ``at_most`` are the target; a figure with neither is context."""

    name: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        high_enough = self.at_least is None or self.value >= self.at_least
        return high_enough and (self.at_most is None or self.value <= self.at_most)

    def __str__(self) -> str:
        bounds = (("≥", self.at_least), ("≤", self.at_most))
        target = ", ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
        verdict = f"target {target}: {'met' if self.met else 'MISSED'}" if target else ""
        digits = 6 if self.unit == "%" else 4
        return f"{self.name:<76} {self.value:>9.{digits}g} {self.unit:<5} {verdict}".rstrip()
