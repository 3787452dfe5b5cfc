"""An agent as a caller may give it, where it plays in this process."""

import warnings
from os import PathLike
from typing import Any

from dackel_env import DackelError, Options
from dackel_env._base.errors import brief

from ._specs.spec import load


def agent_from(given: Any) -> Any:
    """From a spec, an agent, or something that builds one."""
    if isinstance(given, str | PathLike):
        return load(given)
    builds = isinstance(given, type) or (callable(given) and not _answers(given))
    agent = given() if builds else given
    if not _answers(agent):
        raise DackelError(f"{brief(agent)} is no agent: it has no method act(turns)")
    return agent


def _answers(agent: Any) -> bool:
    return any(callable(getattr(agent, method, None)) for method in ("act", "probabilities"))


def warn_of_misfits(agent: Any, options: Options) -> None:
    for misfit in agent.misfits(options) if hasattr(agent, "misfits") else ():
        warnings.warn(f"the agent may play badly: {misfit}", stacklevel=3)
