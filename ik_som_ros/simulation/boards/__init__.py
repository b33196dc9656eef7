"""Simulated controllers: the far end of each wire protocol, byte for byte."""
