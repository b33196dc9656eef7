"""The geometry of an arm: its chain, where that comes from, and what it must not touch."""
