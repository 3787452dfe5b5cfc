"""An agent as a caller may give it, where it plays in this process."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from dackel_env import DackelError
from dackel_env._base.errors import brief

from .._code.watch import is_watching, watched
from .._core.turns import Agent
from .._workers.machine import cores
from .pinned import PinnedAgent
from .spec import load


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


def build_watched(pin: PinnedAgent, name: str) -> Agent:
    """The agent, with each of its calls watched unless it is built in."""
    if pin.is_built_in or not is_watching():
        return pin.build()
    with watched(who := f"agent {name}", building=True):
        return _Watched(pin.build(), who)


class _Watched:
    def __init__(self, agent: Agent, who: str) -> None:
        self._agent, self._who = agent, who

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found: Callable[..., Any] = getattr(self._agent, name)
        return watched(self._who)(found) if callable(found) else found
