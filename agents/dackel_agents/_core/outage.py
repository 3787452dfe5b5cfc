"""The error for a service that is down, which does not count as a fault of its agent."""

from dackel_env import DackelError


class OutageError(DackelError):
    """The service behind an agent is down, or refuses its calls. The games can go on later."""
