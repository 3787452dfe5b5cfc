"""An agent as a caller may give it, where it plays in this process."""

from os import PathLike
from typing import Any

from dackel_env import DackelError
from dackel_env._base.errors import brief

from ._jobs.machine import cores
from ._specs.spec import load


def agent_from(given: Any) -> Any:
    """From a spec, an agent, or something that builds one."""
    if isinstance(given, str | PathLike):
        agent = load(given)
        if hasattr(agent, "use_threads"):
            agent.use_threads(cores())
        return agent
    builds = isinstance(given, type) or (callable(given) and not _answers(given))
    agent = given() if builds else given
    if not _answers(agent):
        raise DackelError(f"{brief(agent)} is no agent: it has no method act(turns)")
    return agent


def _answers(agent: Any) -> bool:
    return any(callable(getattr(agent, method, None)) for method in ("act", "probabilities"))
