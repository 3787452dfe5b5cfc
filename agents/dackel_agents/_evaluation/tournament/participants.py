"""An entrant as a worker gets it, and how it is built and watched there."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from dackel_env import Options

from ..._code.watch import watching
from ..._roster.pinned import PinnedAgent
from .entrants import Entrant


class Participant(NamedTuple):
    entrant: Entrant
    pin: PinnedAgent
    time_limit: float | None
    misfits: tuple[str, ...] = ()


def try_out(job: tuple[Participant, Options]) -> tuple[str, ...]:
    """Build an agent once, so that a wrong spec is refused at once. Returns a network's misfits."""
    player, options = job
    with watching(player.time_limit):
        agent: Any = player.pin.build_watched(player.entrant.name)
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
