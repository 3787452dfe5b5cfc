"""Builds the entrants' agents in a worker, and seats them at a table."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import numpy as np

from dackel_env import Batch, DackelError, Options
from dackel_env._base.arrays import Array

from ...._code.watch import watching
from ...._core.outage import OutageError
from ...._core.table import AgentError, Seating, Table
from ...._core.turns import Agent
from ...._roster.seat_memory import with_memories
from ...._text.replies import Models, Replies
from ..planning.entrants import Entrant


class PlaySetup(NamedTuple):
    """What all games of one tournament have in common. Every job for a worker carries it."""

    entrants: Sequence[Entrant]
    options: Options
    is_lenient: bool = False
    """Whether a random legal move replaces an illegal one."""
    time_limit: float | None = None
    known_warnings: tuple[str, ...] = ()
    """What the user has been warned of already, so that the workers need not repeat it."""

    def options_for(self, seating: Sequence[int]) -> Options:
        """Return the options of a game with these entrants in its seats, with their memories."""
        return with_memories(self.options, [self.entrants[who].spec.memory for who in seating])

    def batches(self, rows: Array) -> Iterator[tuple[Array, Options]]:
        """Group games by their seats' memories, and yield each group's indices and options."""
        memories = [entrant.spec.memory for entrant in self.entrants]
        if not any(memories):
            yield np.arange(len(rows)), self.options
            return
        kinds = np.array([memories.index(memory) for memory in memories])[rows["agent"]]
        codes = kinds @ len(memories) ** np.arange(kinds.shape[1])
        for code in np.unique(codes):
            places = np.flatnonzero(codes == code)
            yield places, self.options_for(rows["agent"][places[0]])

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Within this, users' agents are held to the time limit and known warnings are muted."""
        filters = warnings.catch_warnings() if self.known_warnings else nullcontext()
        with watching(self.time_limit), filters:
            for text in self.known_warnings:
                warnings.filterwarnings("ignore", f".*{re.escape(text)}")
            yield


def build(entrant: Entrant, who: int, replies: Replies) -> Agent:
    """Make a new agent. A crash of it is reported as `who`, and its model's replies are kept."""
    return replies.lend_to(lambda: entrant.pin.build_watched(entrant.name, tag=who))


def models_in(job: tuple[Entrant, float | None]) -> Models:
    """Build an entrant within a time limit, and return the names of its language models."""
    entrant, time_limit = job
    replies = Replies(None)
    with watching(time_limit):
        build(entrant, 0, replies)
    return replies.models


class Seater:
    """Sets up the tables of one part. It builds each agent when that first gets a seat."""

    def __init__(self, setup: PlaySetup) -> None:
        self.setup = setup
        self.replies = [Replies(entrant.replies_file) for entrant in setup.entrants]
        self.timing = np.zeros((len(setup.entrants), 2))
        """Entrants × 2: the seconds and the decisions of each entrant's timed calls."""
        self._built: dict[int, Agent] = {}

    def seat(self, rows: Array, options: Options) -> tuple[Table, Array]:
        """Return a table at the start of these games, and the entrant behind each of its agents."""
        seated, seats = rows["agent"].astype(np.int64), options.num_players
        # One instance of a user's agent never serves two seats of a game. So its second seat in a
        # game gets copy 1, and so on. A code stands for one copy of one entrant.
        is_users = np.array([not entrant.pin.is_built_in for entrant in self.setup.entrants])
        copies = np.zeros_like(seated)
        for seat in range(1, seats):
            copies[:, seat:] += seated[:, seat:] == seated[:, seat - 1, None]
        codes = seated * seats + np.where(is_users[seated], copies, 0)
        is_used = np.bincount(codes.ravel()) > 0
        agents = [self._agent(code, codes, rows) for code in np.flatnonzero(is_used).tolist()]
        seating = Seating((is_used.cumsum() - 1).astype(np.int16)[codes], _slots(rows["agent"]))
        batch = Batch(len(rows), options, autoreset=False)
        table = Table(batch, agents, self.setup.is_lenient, seating)
        table.reset(seeds=rows["game_seed"])
        return table, np.flatnonzero(is_used) // seats

    def _agent(self, code: int, codes: Array, rows: Array) -> Agent:
        """Return the agent with this code. If it cannot be built, it fails in its first game."""
        if code not in self._built:
            who = code // codes.shape[1]
            try:
                self._built[code] = build(self.setup.entrants[who], who, self.replies[who])
            except OutageError:
                raise
            except DackelError as error:
                row, seat = np.argwhere(codes == code)[0].tolist()
                raise AgentError(str(error), seat, int(rows["game_seed"][row]), row) from error
        return self._built[code]


def _slots(seated: Array) -> Array:
    """Number each entrant's seats 0, 1, 2 and so on through all games, for `turns.slot`."""
    order = np.argsort(seated, axis=None, kind="stable")
    counts, slots = np.bincount(seated.ravel()), np.empty(seated.shape, np.int64)
    slots.put(order, np.arange(seated.size) - np.repeat(counts.cumsum() - counts, counts))
    return slots
