"""Joint motion within limits of speed and acceleration. Units are radians and seconds."""
