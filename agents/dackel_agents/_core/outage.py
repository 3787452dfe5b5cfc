"""The one error of an agent that is not held against it."""

from dackel_env import DackelError


class OutageError(DackelError):
    """The service behind an agent is down, or refuses its calls. The games can go on later."""
