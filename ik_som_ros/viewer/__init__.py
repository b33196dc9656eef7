"""A 3-D page on which to try a model. It moves no hardware, and needs the extra ``view``."""
