"""An entrant as a worker gets it, and how it is built and watched there."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from dackel_env import Options

from ..._code.watch import BUILDING_SECONDS, acquit, suspect
from ..._core.turns import Agent, Turns
from ..._roster.pinned import PinnedAgent
from .entrants import Entrant


class Participant(NamedTuple):
    entrant: Entrant
    pin: PinnedAgent
    time_limit: float | None
    misfits: tuple[str, ...] = ()

    def build(self, mark: int) -> Agent:
        """Should a user's code take its process down, the crash carries `mark`."""
        if self.pin.is_built_in:
            return self.pin.build()
        suspect(mark, self.time_limit and max(self.time_limit, BUILDING_SECONDS))
        try:
            return self.pin.build()
        finally:
            acquit()

    def watched(self, agent: Agent, mark: int) -> Agent:
        return agent if self.pin.is_built_in else _Watched(agent, mark, self.time_limit)


class _Watched(NamedTuple):
    agent: Agent
    mark: int
    time_limit: float | None

    def act(self, turns: Turns) -> Any:
        suspect(self.mark, self.time_limit)
        try:
            return self.agent.act(turns)
        finally:
            acquit()


def try_out(job: tuple[Participant, Options]) -> tuple[str, ...]:
    """Build an agent once, so that a wrong spec is refused at once. Returns a network's misfits."""
    player, options = job
    agent: Any = player.build(0)
    return tuple(agent.misfits(options)) if player.pin.weights or player.pin.base else ()


@contextmanager
def misfits_known(players: Iterable[Participant]) -> Iterator[None]:
    """The tournament has told of them, so that no network need do it again in every part."""
    if not (misfits := [misfit for player in players for misfit in player.misfits]):
        yield
        return
    with warnings.catch_warnings():
        for misfit in misfits:
            warnings.filterwarnings("ignore", f".*{re.escape(misfit)}")
        yield
