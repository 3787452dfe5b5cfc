"""Plays a batch of games step by step, and logs their moves."""

import numpy as np

from dackel_env import Options, view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import EXTRA, HIDE, JOKER, LAYING, NOBODY, PASS
from dackel_env._engine.game import GAME
from dackel_env._jit.compiler import kernel
from dackel_env._jit.intrinsics import record_at
from dackel_env._shared import games_in, records_of

from ...._core.table import truncated, win_shares
from ...._core.traits import has_memory
from ..planning.games import NO_MOVE, REPLACED, Games
from .pace import Pace
from .seating import Seater

_COUNTS = ("decisions", "cards_laid", "specials_used", "illegal")
_DECISIONS, _CARDS_LAID, _SPECIALS_USED, _ILLEGAL = range(len(_COUNTS))
# The log of moves grows by this many steps whenever it is full.
_MORE_MOVES = 128


class GamesInPlay:
    """Plays games that have the same options. Stored moves are made without asking the agents.

    With `paced`, a slow agent is asked about only some of its games in each step.
    """

    def __init__(self, games: Games, seater: Seater, options: Options, paced: bool) -> None:
        self._games, self._seater = games, seater
        self._table, self._owners = seater.seat(games.rows, options)
        entrants = seater.setup.entrants
        self._is_model = np.array([entrants[who].is_language_model for who in self._owners])
        self._is_resumed, self._called_before = bool(games.has_moves.any()), set[int]()
        # The log is moves × games, so that one step writes to neighbouring bytes.
        self._moves, self._made = games.moves.T.copy(), np.zeros(len(games), np.int32)
        self._counts = np.zeros((*games.rewards.shape, len(_COUNTS)), np.int32)
        self._pace = Pace(~self._is_model) if paced else None
        games.rows["start_seat"] = view(self._table.batch.observe(0))["start_seat"]
        games.rewards[:], games.exchanges[:] = 0, None

    def step(self) -> bool:
        """Make one move in each game that need not wait. Return False if all games are over."""
        batch = self._table.batch
        if not (moving := batch.current.seat != NOBODY).any():
            return False
        if self._made.max() == len(self._moves):
            more = np.full((_MORE_MOVES, len(batch)), NO_MOVE, np.int8)
            self._moves = np.concatenate([self._moves, more])
        moves, log = self._decide(moving), (self._moves, self._made, self._counts)
        _log_moves(games_in(batch), batch.current.seat, moving, moves, *log)
        self._games.rewards += batch.step(moves, where=moving).rewards
        return True

    def so_far(self) -> Games:
        """Return the games with their moves and results up to now."""
        games, batch = self._games, self._table.batch
        rows, seats, ended = games.rows, batch.options.num_players, records_of(games_in(batch))
        for place, name in enumerate(_COUNTS):
            rows[name] = self._counts[..., place]
        rows["rounds"] = np.where(batch.current.seat == NOBODY, ended["round"], 0)
        for name in ("failures", "cards_left"):
            rows[name] = ended[name][:, :seats]
        rows["win_share"], rows["truncated"] = win_shares(batch), truncated(batch)
        games.moves = self._moves[: (self._moves != NO_MOVE).any(1).sum()].T
        games.remembers |= games.seats_of(self._owners[self._have_memories()])
        return games

    def _decide(self, moving: Array) -> Array:
        """Return the moves of this step, and clear `moving` for the games that must wait."""
        table, known = self._table, self._known_moves()
        asked = moving if known is None else moving & (known == NO_MOVE)
        if self._is_model.any():
            # A language model is asked only once all games wait for it, so that its calls overlap.
            waits_for_model = asked & self._is_model[table.movers()]
            if (moving & ~waits_for_model).any():
                moving &= ~waits_for_model
        if self._pace:
            is_look = records_of(games_in(table.batch))["phase"] < LAYING
            moving &= ~self._pace.hold_back(asked & moving, table.movers(), is_look)
        moves = table.decide(asked & moving)
        moves[table.replaced] += REPLACED
        if self._pace:
            self._pace.learn(table.calls)
        self._note_calls()
        return moves if known is None else np.where(asked, moves, known)

    def _known_moves(self) -> Array | None:
        """Return each game's next stored move, or None if no game has stored moves.

        An agent with a memory must see all its turns again, so its moves count as unknown.
        """
        if not self._is_resumed:
            return None
        rows, seats = np.arange(len(self._made)), self._table.batch.current.seat
        return np.where(self._games.remembers[rows, seats], NO_MOVE, self._moves[self._made, rows])

    def _note_calls(self) -> None:
        """Add up the times of this step's calls, and keep what language models said in them."""
        for agent, call in self._table.calls.items():
            who = self._owners[agent]
            if (
                agent in self._called_before
            ):  # A first call is not timed, since it may load kernels.
                self._seater.timing[who] += call
            self._called_before.add(agent)
            if self._is_model[agent]:
                self._note_exchanges(who)

    def _note_exchanges(self, who: int) -> None:
        games = self._games
        row_of_slot = np.nonzero(games.rows["agent"] == who)[0]
        for slot, said in self._seater.replies[who].take_said().items():
            row = row_of_slot[slot]
            new = [{"move": int(self._made[row])} | each._asdict() for each in said]
            games.exchanges[row] = [*(games.exchanges[row] or ()), *new]

    def _have_memories(self) -> Array:
        """Return for each of the table's agents whether it may remember earlier turns."""
        table, remembering = self._table, self._is_model.copy()
        for place, agent in enumerate(table.agents):
            remembering[place] |= has_memory(agent, table.fields_read[place], table.batch.options)
        return remembering


@kernel
def _log_moves(
    games: Array, seats: Array, moving: Array, moves: Array, log: Array, made: Array, counts: Array
) -> None:
    """Log and count the moves that are about to be made, and remove `REPLACED` from them."""
    for row in range(len(games)):
        if not moving[row]:
            continue
        game, seat, move = record_at(games[row], GAME), seats[row], moves[row]
        if log[made[row], row] != NO_MOVE and log[made[row], row] != move:
            # The move differs from the stored one, so the later stored moves no longer apply.
            for later in range(made[row], len(log)):
                log[later, row] = NO_MOVE
        log[made[row], row] = move
        made[row] += 1
        action = moves[row] = move & (REPLACED - 1)
        counts[row, seat, _DECISIONS] += 1
        counts[row, seat, _CARDS_LAID] += action < PASS
        counts[row, seat, _SPECIALS_USED] += (HIDE <= action < PASS) | (action == EXTRA)
        counts[row, seat, _SPECIALS_USED] += (action == JOKER) * game.settled_bare[seat]
        counts[row, seat, _ILLEGAL] += move >= REPLACED
