"""One class for each kind of controller, all behind ``interface.Controller``."""
