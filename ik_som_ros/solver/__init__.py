"""Answer pointing requests from a trained model."""

from ik_som_ros.solver.results import Batch, Path, Result, Status
from ik_som_ros.solver.solver import Solver

__all__ = ["Batch", "Path", "Result", "Solver", "Status"]
