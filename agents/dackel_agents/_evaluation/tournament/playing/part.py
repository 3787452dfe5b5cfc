"""One unit of a tournament's work: some of its games, of any line-ups."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from dackel_env import IllegalActionError, Options
from dackel_env._base.arrays import Array

from ...._core.outage import OutageError
from ...._core.table import AgentError
from ...._output.progress import say
from ...._workers.executor import open_executor
from ...._workers.worker import Crash
from ..planning.games import NO_MOVE, Games
from ..storage.parts import PartStore
from .games_in_play import GamesInPlay
from .seating import Agents, Participant, by_options, watched_play

SAVE_SECONDS = 20.0


@dataclass(frozen=True)
class Part:
    games: Games
    """With the moves of those that were begun before."""
    participants: Sequence[Participant]
    options: Options
    is_lenient: bool = False
    keeps_moves: bool = False
    saves_to: PartStore | None = None
    """Where it saves itself while it is played."""
    tells_progress: bool = False

    @property
    def name(self) -> str:
        """The same games have the same name, and names sort by their first deal."""
        rows = self.games.rows
        digest = hashlib.sha256(rows["deal"].tobytes() + rows["agent"].tobytes())
        return f"{rows['deal'][0]:08}-{digest.hexdigest()[:12]}"


class Failure(NamedTuple):
    agent: int
    cause: str
    game_seed: int | None
    seat: int
    seating: tuple[int, ...]

    @classmethod
    def of_error(cls, error: AgentError, rows: Array, part: Part) -> Self:
        """`rows` are the games at the table that raised it."""
        seating, cause = tuple(rows["agent"][error.row].tolist()), error.cause
        who = seating[error.seat]
        if part.participants[who].reads_text and isinstance(error.__cause__, IllegalActionError):
            cause = (
                "it was asked twice, and neither reply was a legal move. With on_illegal=random, "
                "such moves are replaced and counted, and the stored replies are used again"
            )
        return cls(who, cause, error.game_seed, error.seat, seating)

    @classmethod
    def of_crash(cls, crash: Crash, part: Part) -> Self:
        """In the first game that seats the agent whose code was running."""
        if not crash.name:
            raise crash.as_error()
        cause, rows = f"it ended its process ({crash.cause})", part.games.rows
        if crash.is_late:
            cause = f"it ran past the time limit of {part.participants[crash.tag].time_limit:g} s"
        row, seat = np.argwhere(rows["agent"] == crash.tag)[0].tolist()
        seed = int(rows["game_seed"][row]) if len(rows) == 1 else None
        return cls(crash.tag, cause, seed, seat, tuple(rows["agent"][row].tolist()))


class Outcome(NamedTuple):
    games: Games
    timing: Array
    """For each participant, the seconds and decisions of its timed calls."""
    failure: Failure | None = None


def play_part(part: Part) -> Outcome:
    """Play the games to their ends, or until an agent fails."""
    games, agents, failure = Games.joined([part.games]), Agents(part.participants), None
    store, saved = part.saves_to, time.monotonic()
    try:
        with watched_play(part.participants):
            for places, options in by_options(games.rows, part.participants, part.options):
                batch = GamesInPlay(games[places], agents, options, part.is_lenient, bool(store))
                try:
                    while batch.step():
                        if store and time.monotonic() > saved + SAVE_SECONDS:
                            games[places] = batch.so_far()
                            _save(part, store, games, agents.timing)
                            saved = time.monotonic()
                finally:
                    games[places] = batch.so_far()
    except AgentError as error:
        failure = Failure.of_error(error, games.rows[places], part)
    except (KeyboardInterrupt, OutageError):
        if store:
            store.keep(part.name, games, agents.timing)
        raise
    return Outcome(games if part.keeps_moves else Games.of(games.rows), agents.timing, failure)


def _save(part: Part, store: PartStore, games: Games, timing: Array) -> None:
    store.keep(part.name, games, timing)
    if part.tells_progress:
        over, moves = games.is_finished.sum(), (games.moves != NO_MOVE).sum()
        say(f"{moves:,} moves are made, and {over:,} of the {len(games):,} games in play are over.")


def after_crash(part: Part, crash: Crash) -> Outcome:
    """Play the part again in a process of ours, a seating at a time, to see where it goes wrong.

    A cluster does not even say whose code was running.
    """
    games, timing = Games.joined([part.games]), np.zeros((len(part.participants), 2))
    if part.saves_to and (saved := part.saves_to.load(part.name)):
        games.moves, games.remembers = saved.games.moves, saved.games.remembers
    seatings, seating_of = np.unique(games.rows["agent"], return_inverse=True, axis=0)
    if crash.name and len(seatings) == 1:
        return Outcome(games, timing, Failure.of_crash(crash, part))
    is_suspect = (seatings == crash.tag).any(1) | (not crash.name)
    groups = [seating_of == number for number in np.flatnonzero(is_suspect)]
    with open_executor(1, None, 1, isolated=True) as local:
        for places in filter(np.any, [*groups, ~is_suspect[seating_of]]):
            piece = replace(part, games=games[places], saves_to=None)
            ((_, outcome),) = local.attempt(play_part, [piece])
            if isinstance(outcome, Crash):
                return Outcome(games, timing, Failure.of_crash(outcome, piece))
            games[places] = outcome.games
            timing += outcome.timing
            if outcome.failure:
                return Outcome(games, timing, outcome.failure)
    return Outcome(games, timing)
