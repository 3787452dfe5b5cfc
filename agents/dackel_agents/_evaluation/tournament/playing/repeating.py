"""Whether an agent still plays as it did in the stored games, whatever it is made of."""

import enum
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy import special

from dackel_env._base.arrays import Array

from ...._core.table import AgentError
from ..planning.games import NO_MOVE, Games
from ..storage.parts import PartStore
from .part import Failure, Part
from .seating import Agents, by_options, watched_play

# The sample has the first few games, and then one in so many. That is a prime, so that it meets
# every seat.
_FIRST, _ONE_IN, _MOST = 4, 11, 512
# A slow agent repeats only as many moves as take this long, but no fewer than so many.
_SECONDS, _FEWEST_MOVES = 5.0, 16
# The chance that an agent which plays by a chance of its own is taken for another.
_FALSE_ALARM = 0.001


class Likeness(enum.Enum):
    SAME = enum.auto()
    OTHER = enum.auto()
    NOISY = enum.auto()
    """It differs from its stored moves, but no more than from itself."""


class Repeat(NamedTuple):
    agent: int
    sample: Part


def samples_from(store: PartStore, agents: Collection[int]) -> dict[int, Games | None]:
    """For each of these agents that has played. None if no game with its moves was kept."""
    pieces: dict[int, list[Games]] = {}
    seen, timings = dict.fromkeys(agents, 0), {who: np.zeros(2) for who in agents}
    for _, (games, timing) in store.parts() if agents else ():
        for who in agents:
            is_seated = games.seats_of([who]).any(1)
            rows = np.flatnonzero(is_seated & games.has_moves)
            if len(rows) or (is_seated & games.is_finished).any():
                numbers = seen[who] + np.arange(len(rows))
                is_taken = (numbers < _FIRST) | (numbers % _ONE_IN == 0)
                is_taken &= numbers < _ONE_IN * _MOST
                pieces.setdefault(who, []).append(games[rows[is_taken]])
                seen[who] += len(rows)
                timings[who] += timing[who]
    return {who: _affordable(Games.joined(each), *timings[who]) for who, each in pieces.items()}


def _affordable(games: Games, seconds: float, decisions: float) -> Games | None:
    own = max(_SECONDS * decisions / seconds if seconds else np.inf, _FEWEST_MOVES)
    so_far = (games.moves != NO_MOVE).cumsum().reshape(games.moves.shape)
    games.moves[so_far > own * games.rows["agent"].shape[1]] = NO_MOVE
    return games[games.has_moves] if games.has_moves.any() else None


def repeat(job: Repeat) -> Likeness | Failure:
    """Ask the agent at each of its turns in the sample, while the games keep their course."""
    agents, stored = Agents(job.sample.participants), job.sample.games.actions
    with watched_play(job.sample.participants):
        if isinstance(first := _answers(job, agents), Failure):
            return first
        if not (differs := first != stored).any():
            return Likeness.SAME
        if isinstance(second := _answers(job, agents), Failure):
            return second
    wavers = first != second
    # If it is the same agent, its stored answers are no further from the first than its second.
    further, nearer = (differs & ~wavers).sum(), (wavers & ~differs).sum()
    is_chance = special.bdtr(nearer, further + nearer, 0.5) > _FALSE_ALARM
    return Likeness.NOISY if wavers.any() and is_chance else Likeness.OTHER


def _answers(job: Repeat, agents: Agents) -> Array | Failure:
    """The sample's moves, with what the agent would do now in place of its own."""
    part, answers = job.sample, job.sample.games.actions
    for places, options in by_options(part.games.rows, part.participants, part.options):
        rows = part.games.rows[places]
        try:
            table, owners = agents.seat(rows, options, lenient=True, only=job.agent)
            for number, moves in enumerate(answers[places].T):
                if not (moving := moves != NO_MOVE).any():
                    break
                asked = moving & (owners[table.movers()] == job.agent)
                answers[places[asked], number] = table.decide(asked)[asked]
                table.step(moves, moving)
        except AgentError as error:
            return Failure.of_error(error, rows, part)
    return answers
