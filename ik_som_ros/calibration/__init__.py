"""Learning the real arm from joint/fingertip pairs."""
