"""Measurements against the targets. Run them with ``./run bench``."""
