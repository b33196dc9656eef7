"""CSV files as people save them: a tolerant reader with units in headers, and a safe writer."""

from ik_som_ros.tables.reading import read_table
from ik_som_ros.tables.table import Column, Table
from ik_som_ros.tables.targets import Targets, read_targets
from ik_som_ros.tables.writing import format_rows, write_table

__all__ = ["Column", "Table", "Targets", "format_rows", "read_table", "read_targets", "write_table"]
