"""The errors that users see. Each message names the cause and, where there is one, the cure."""


class IkSomError(Exception):
    """Base of every deliberate failure. ``ik-som`` prints it as one line and exits with 2."""


class InputError(IkSomError, ValueError):
    """A value or file that cannot be used."""


class ModelError(InputError):
    """A model file that is damaged, too new, or wrong for the job."""


class ObstacleError(InputError):
    """A move that would pass through an obstacle."""


class HardwareError(IkSomError):
    """The port or the controller failed, or refused."""
