"""The entrants as a worker gets them, and how they are built and seated there."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dackel_env import Batch, DackelError, Options
from dackel_env._base.arrays import Array

from ...._code.watch import watching
from ...._core.outage import OutageError
from ...._core.table import AgentError, Seating, Table
from ...._core.turns import Agent
from ...._roster.memory import with_memories
from ...._roster.pinned import PinnedAgent
from ...._text.replies import Replies
from ..planning.entrants import Entrant


class Participant(NamedTuple):
    entrant: Entrant
    pin: PinnedAgent
    time_limit: float | None
    misfits: tuple[str, ...] = ()
    """How the game differs from those that its network has learned."""
    reads_text: bool = False
    replies: Path | None = None
    """Where the replies of its language model are stored."""

    @property
    def warnings(self) -> list[str]:
        return [f"{self.entrant.name}: {misfit}" for misfit in self.misfits]


def try_out(participant: Participant) -> bool:
    """Build an agent once, so that a wrong spec is refused at once. Returns if it reads text."""
    with watching(participant.time_limit):
        _build(participant, 0, replies := Replies(None))
    return replies.is_used


def options_for(options: Options, seated: Sequence[Participant]) -> Options:
    return with_memories(options, [each.entrant.memory for each in seated])


def by_options(
    rows: Array, participants: Sequence[Participant], options: Options
) -> Iterator[tuple[Array, Options]]:
    """The games that can share a batch, since their seats have the same memories."""
    memories = [each.entrant.memory for each in participants]
    if not any(memories):
        yield np.arange(len(rows)), options
        return
    kinds = np.array([memories.index(memory) for memory in memories])[rows["agent"]]
    codes = kinds @ len(memories) ** np.arange(kinds.shape[1])
    for code in np.unique(codes):
        places = np.flatnonzero(codes == code)
        yield places, options_for(options, [participants[who] for who in rows["agent"][places[0]]])


class Agents:
    """The participants' agents in one process. Each is built when it first gets a seat."""

    def __init__(self, participants: Sequence[Participant]) -> None:
        self.participants = participants
        self.replies = [Replies(each.replies) for each in participants]
        self.timing = np.zeros((len(participants), 2))
        """For each participant, the seconds and decisions of its timed calls."""
        self._built: dict[tuple[int, int], Agent] = {}

    def seat(
        self, rows: Array, options: Options, lenient: bool, only: int | None = None
    ) -> tuple[Table, Array]:
        """A table at the start of these games, and the participant behind each of its agents.

        A participant's slots number its seats, game by game. With `only`, the others get None.
        """
        seated, seats = rows["agent"].astype(np.int64), options.num_players
        # Users' agents are promised that one instance never serves two seats of a game.
        is_own = np.array([not each.pin.is_built_in for each in self.participants])
        copies = np.zeros_like(seated)
        for seat in range(1, seats):
            copies[:, seat:] += seated[:, seat:] == seated[:, seat - 1, None]
        codes = seated * seats + copies * is_own[seated]
        is_used = np.bincount(codes.ravel()) > 0
        agents = [
            self._agent(code, codes, rows) if only in (None, code // seats) else None
            for code in np.flatnonzero(is_used).tolist()
        ]
        seating = Seating((is_used.cumsum() - 1).astype(np.int16)[codes], _slots(rows["agent"]))
        table = Table(Batch(len(rows), options, autoreset=False), agents, lenient, seating)
        table.reset(seeds=rows["game_seed"])
        return table, np.flatnonzero(is_used) // seats

    def _agent(self, code: int, codes: Array, rows: Array) -> Agent:
        who, _ = key = divmod(code, codes.shape[1])
        if key not in self._built:
            try:
                self._built[key] = _build(self.participants[who], who, self.replies[who])
            except OutageError:
                raise
            except DackelError as error:
                row, seat = np.argwhere(codes == code)[0].tolist()
                raise AgentError(str(error), seat, int(rows["game_seed"][row]), row) from error
        return self._built[key]


def _build(participant: Participant, tag: int, replies: Replies) -> Agent:
    return replies.lend_to(lambda: participant.pin.build_watched(participant.entrant.name, tag=tag))


def _slots(seated: Array) -> Array:
    order = np.argsort(seated, axis=None, kind="stable")
    counts, slots = np.bincount(seated.ravel()), np.empty(seated.shape, np.int64)
    slots.put(order, np.arange(seated.size) - np.repeat(counts.cumsum() - counts, counts))
    return slots


@contextmanager
def watched_play(participants: Sequence[Participant]) -> Iterator[None]:
    """Users' calls are watched, and no network repeats a warning that the tournament has given."""
    said = {misfit for each in participants for misfit in each.misfits}
    filters = warnings.catch_warnings() if said else nullcontext()
    with watching(participants[0].time_limit), filters:
        for misfit in said:
            warnings.filterwarnings("ignore", f".*{re.escape(misfit)}")
        yield
