"""Servo controllers, and the driver that decides what is safe to send to them."""
