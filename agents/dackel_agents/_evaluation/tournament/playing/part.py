"""Plays a part: the share of a tournament's games that one worker gets at a time."""

import hashlib
import time
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from dackel_env import IllegalActionError
from dackel_env._base.arrays import Array

from ...._core.outage import OutageError
from ...._core.table import AgentError
from ...._output.progress import say
from ...._workers.executor import open_executor
from ...._workers.worker import Crash
from ..planning.games import NO_MOVE, Games
from ..storage.parts import PartStore
from .games_in_play import GamesInPlay
from .seating import PlaySetup, Seater

# A part that is being played saves its games this often.
SAVE_SECONDS = 20.0


@dataclass(frozen=True)
class Part:
    """Some games of a tournament, of any line-ups, as a job for a worker."""

    games: Games
    """The games to play. Those that were begun earlier come with their stored moves."""
    setup: PlaySetup
    keeps_moves: bool = False
    """Whether the moves are sent back, as well as the results."""
    saves_to: PartStore | None = None
    """The store in which the unfinished games are saved from time to time."""
    tells_progress: bool = False

    @property
    def name(self) -> str:
        """The part's name in the store. It depends only on its games, and sorts by first deal."""
        rows = self.games.rows
        digest = hashlib.sha256(rows["deal"].tobytes() + rows["agent"].tobytes())
        return f"{rows['deal'][0]:08}-{digest.hexdigest()[:12]}"


class Failure(NamedTuple):
    """Says why an entrant is left out of the tournament, and in which game that arose."""

    agent: int
    cause: str
    game_seed: int | None
    seat: int
    seating: tuple[int, ...]

    @classmethod
    def of_error(cls, error: AgentError, rows: Array, setup: PlaySetup) -> Self:
        """Describe an error that was raised at a table with the games `rows`."""
        seating, cause = tuple(rows["agent"][error.row].tolist()), error.cause
        who = seating[error.seat]
        is_illegal = isinstance(error.__cause__, IllegalActionError)
        if is_illegal and setup.entrants[who].is_language_model:
            cause = (
                "it was asked twice, and neither reply was a legal move. With on_illegal=random, "
                "such moves are replaced and counted, and the stored replies are used again"
            )
        return cls(who, cause, error.game_seed, error.seat, seating)

    @classmethod
    def of_crash(cls, crash: Crash, rows: Array, setup: PlaySetup) -> Self:
        """Blame the entrant whose code was running, in the first of these games that seats it."""
        if not crash.name:
            raise crash.as_error()
        cause = f"it ended its process ({crash.cause})"
        if crash.is_late:
            cause = f"it ran past the time limit of {setup.time_limit:g} s"
        row, seat = np.argwhere(rows["agent"] == crash.tag)[0].tolist()
        seed = int(rows["game_seed"][row]) if len(rows) == 1 else None
        return cls(crash.tag, cause, seed, seat, tuple(rows["agent"][row].tolist()))


class Outcome(NamedTuple):
    """What a worker sends back for a part."""

    games: Games
    timing: Array
    """Entrants × 2: the seconds and the decisions of each entrant's timed calls."""
    failure: Failure | None = None


def play_part(part: Part) -> Outcome:
    """Play the games to their ends, or until an agent fails."""
    games, seater, failure = Games.joined([part.games]), Seater(part.setup), None
    store, saved_at = part.saves_to, time.monotonic()
    try:
        with part.setup.watched():
            for places, options in part.setup.batches(games.rows):
                batch = GamesInPlay(games[places], seater, options, paced=store is not None)
                try:
                    while batch.step():
                        if store and time.monotonic() > saved_at + SAVE_SECONDS:
                            games[places] = batch.so_far()
                            _save(part, store, games, seater.timing)
                            saved_at = time.monotonic()
                finally:
                    games[places] = batch.so_far()
    except AgentError as error:
        failure = Failure.of_error(error, games.rows[places], part.setup)
    except (KeyboardInterrupt, OutageError):
        if store:
            store.keep(part.name, games, seater.timing)
        raise
    return Outcome(games if part.keeps_moves else Games.of(games.rows), seater.timing, failure)


def _save(part: Part, store: PartStore, games: Games, timing: Array) -> None:
    store.keep(part.name, games, timing)
    if part.tells_progress:
        over, moves = games.is_finished.sum(), (games.moves != NO_MOVE).sum()
        say(f"{moves:,} moves are made, and {over:,} of the {len(games):,} games in play are over.")


def after_crash(part: Part, crash: Crash) -> Outcome:
    """Play a part again that killed its worker, one seating at a time, to find the agent at fault.

    It is played in a local process, since a cluster does not report whose code was running.
    """
    games, timing = Games.joined([part.games]), np.zeros((len(part.setup.entrants), 2))
    if part.saves_to and (saved := part.saves_to.load(part.name)):
        games.moves, games.remembers = saved.games.moves, saved.games.remembers
    seatings, seating_of = np.unique(games.rows["agent"], return_inverse=True, axis=0)
    if crash.name and len(seatings) == 1:
        return Outcome(games, timing, Failure.of_crash(crash, games.rows, part.setup))
    is_suspect = (seatings == crash.tag).any(1) | (not crash.name)
    groups = [seating_of == number for number in np.flatnonzero(is_suspect)]
    with open_executor(1, None, 1, isolated=True) as local:
        for places in filter(np.any, [*groups, ~is_suspect[seating_of]]):
            piece = replace(part, games=games[places], saves_to=None)
            ((_, outcome),) = local.attempt(play_part, [piece])
            if isinstance(outcome, Crash):
                failure = Failure.of_crash(outcome, piece.games.rows, part.setup)
                return Outcome(games, timing, failure)
            games[places] = outcome.games
            timing += outcome.timing
            if outcome.failure:
                return Outcome(games, timing, outcome.failure)
    return Outcome(games, timing)
