"""Turning joint states and fingertip readings into pairs, from a live arm or a bag."""
