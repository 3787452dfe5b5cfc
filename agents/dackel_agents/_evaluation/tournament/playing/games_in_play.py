"""Games of any line-ups in one batch, step by step, with a log of their moves."""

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
from .seating import Agents

_COUNTS = ("decisions", "cards_laid", "specials_used", "illegal")
_DECISIONS, _CARDS_LAID, _SPECIALS_USED, _ILLEGAL = range(len(_COUNTS))
_MORE_MOVES = 128


class GamesInPlay:
    """Games with the same options. Moves that are known from before are not asked for again."""

    def __init__(
        self, games: Games, agents: Agents, options: Options, lenient: bool, paced: bool
    ) -> None:
        self._games, self._agents = games, agents
        self._table, self._owners = agents.seat(games.rows, options, lenient)
        self._reads_text = np.array([agents.participants[who].reads_text for who in self._owners])
        self._is_resumed, self._is_warm = bool(games.has_moves.any()), set[int]()
        # Moves × games, so that a step's writes lie side by side.
        self._moves, self._made = games.moves.T.copy(), np.zeros(len(games), np.int32)
        self._counts = np.zeros((*games.rewards.shape, len(_COUNTS)), np.int32)
        self._pace = Pace(~self._reads_text) if paced else None
        games.rows["start_seat"] = view(self._table.batch.observe(0))["start_seat"]
        games.rewards[:], games.exchanges[:] = 0, None

    def step(self) -> bool:
        """Returns False once all games are over."""
        batch = self._table.batch
        if not (moving := batch.current.seat != NOBODY).any():
            return False
        if self._made.max() == len(self._moves):
            more = np.full((_MORE_MOVES, len(batch)), NO_MOVE, np.int8)
            self._moves = np.concatenate([self._moves, more])
        moves, log = self._decide(moving), (self._moves, self._made, self._counts)
        _note(games_in(batch), batch.current.seat, moving, moves, *log)
        self._games.rewards += batch.step(moves, where=moving).rewards
        return True

    def so_far(self) -> Games:
        games, batch = self._games, self._table.batch
        rows, seats, ended = games.rows, batch.options.num_players, records_of(games_in(batch))
        for place, name in enumerate(_COUNTS):
            rows[name] = self._counts[..., place]
        rows["rounds"] = np.where(batch.current.seat == NOBODY, ended["round"], 0)
        for name in ("failures", "cards_left"):
            rows[name] = ended[name][:, :seats]
        rows["win_share"], rows["truncated"] = win_shares(batch), truncated(batch)
        games.moves = self._moves[: (self._moves != NO_MOVE).any(1).sum()].T
        games.remembers |= games.seats_of(self._owners[self._remembering()])
        return games

    def _decide(self, moving: Array) -> Array:
        """The moves of this step. Games that are to wait are taken out of `moving`."""
        table, known = self._table, self._known_moves()
        asked = moving if known is None else moving & (known == NO_MOVE)
        if self._reads_text.any():
            # A language model's calls overlap best once every game waits for it.
            is_dear = asked & self._reads_text[table.movers()]
            moving &= ~is_dear if (moving & ~is_dear).any() else True
        if self._pace:
            is_look = records_of(games_in(table.batch))["phase"] < LAYING
            moving &= ~self._pace.hold_back(asked & moving, table.movers(), is_look)
        moves = table.decide(asked & moving)
        moves[table.replaced] += REPLACED
        if self._pace:
            self._pace.learn(table.calls)
        self._take_notes()
        return moves if known is None else np.where(asked, moves, known)

    def _known_moves(self) -> Array | None:
        """An agent with a memory must see its turns again, and so is asked about those too."""
        if not self._is_resumed:
            return None
        rows, seats = np.arange(len(self._made)), self._table.batch.current.seat
        return np.where(self._games.remembers[rows, seats], NO_MOVE, self._moves[self._made, rows])

    def _take_notes(self) -> None:
        """Of the calls that have just been made."""
        for agent, call in self._table.calls.items():
            who = self._owners[agent]
            if agent in self._is_warm:  # A first call may load kernels.
                self._agents.timing[who] += call
            self._is_warm.add(agent)
            if self._reads_text[agent]:
                self._note_exchanges(who)

    def _note_exchanges(self, who: int) -> None:
        games = self._games
        row_of_slot = np.nonzero(games.rows["agent"] == who)[0]
        for slot, said in self._agents.replies[who].take_said().items():
            row = row_of_slot[slot]
            new = [{"move": int(self._made[row])} | each._asdict() for each in said]
            games.exchanges[row] = [*(games.exchanges[row] or ()), *new]

    def _remembering(self) -> Array:
        """For each of the table's agents, whether it may have a memory of its games."""
        table, remembering = self._table, self._reads_text.copy()
        for place, agent in enumerate(table.agents):
            remembering[place] |= has_memory(agent, table.fields_read[place], table.batch.options)
        return remembering


@kernel
def _note(
    games: Array, seats: Array, moving: Array, moves: Array, log: Array, made: Array, counts: Array
) -> None:
    """Log and count the moves that are about to be made, and take their marks off."""
    for row in range(len(games)):
        if not moving[row]:
            continue
        game, seat, move = record_at(games[row], GAME), seats[row], moves[row]
        if log[made[row], row] != NO_MOVE and log[made[row], row] != move:
            for later in range(made[row], len(log)):  # The game leaves its known course.
                log[later, row] = NO_MOVE
        log[made[row], row] = move
        made[row] += 1
        action = moves[row] = move & (REPLACED - 1)
        counts[row, seat, _DECISIONS] += 1
        counts[row, seat, _CARDS_LAID] += action < PASS
        counts[row, seat, _SPECIALS_USED] += (HIDE <= action < PASS) | (action == EXTRA)
        counts[row, seat, _SPECIALS_USED] += (action == JOKER) * game.settled_bare[seat]
        counts[row, seat, _ILLEGAL] += move >= REPLACED
