"""Joint/fingertip pairs, and the CSV file that holds them."""

from ik_som_ros.samples.pairs import Pair, Samples
from ik_som_ros.samples.reading import read_samples
from ik_som_ros.samples.writing import write_samples

__all__ = ["Pair", "Samples", "read_samples", "write_samples"]
