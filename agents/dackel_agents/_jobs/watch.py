"""Tells a worker's parent which call of a user's code is running, and by when it must return."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

from .._turns import Agent
from .worker import Crash, acquit, suspect

if TYPE_CHECKING:
    from .._specs.pinned import PinnedAgent

# Imports and weights take their time, however quick the code is afterwards.
BUILDING_SECONDS = 60.0


class _Watch(NamedTuple):
    time_limit: float | None


_WATCH: ContextVar[_Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching(time_limit: float | None) -> Iterator[None]:
    """Outside of this, `watched` does nothing."""
    token = _WATCH.set(_Watch(time_limit))
    try:
        yield
    finally:
        _WATCH.reset(token)


@contextmanager
def watched(who: str, building: bool = False) -> Iterator[None]:
    """One call of a user's code. Calls within it count as part of it."""
    if (watch := _WATCH.get()) is None:
        yield
        return
    limit, token = watch.time_limit, _WATCH.set(None)
    suspect(0, max(limit, BUILDING_SECONDS) if limit and building else limit, who)
    try:
        yield
    finally:
        acquit()
        _WATCH.reset(token)


def build_watched(pin: "PinnedAgent", name: str) -> Agent:
    """The agent, with each of its calls watched unless it is built in."""
    if pin.is_built_in or _WATCH.get() is None:
        return pin.build()
    with watched(who := f"agent {name}", building=True):
        return _Watched(pin.build(), who)


def blame(crash: Crash, time_limit: float | None, own_code: Sequence[str]) -> str:
    """A sentence on whose code took a watched process down, as far as that is known."""
    if not crash.name:
        hint = f"; your own code in it is {', '.join(own_code)}" if own_code else ""
        return f"the process died ({crash.cause}){hint}"
    if crash.is_late:
        return f"{crash.name} ran past the time limit of {time_limit:g} s"
    return f"{crash.name} ended its process ({crash.cause})"


class _Watched:
    def __init__(self, agent: Agent, who: str) -> None:
        self._agent, self._who = agent, who

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found: Callable[..., Any] = getattr(self._agent, name)
        return watched(self._who)(found) if callable(found) else found
