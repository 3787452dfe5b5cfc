"""Plays games on, to the end of the round or of the game.

Games are passed around as the engine's rows of bytes. `records_of` shows their fields by name.
"""

import numpy as np

from dackel_env import Batch, Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import NOBODY
from dackel_env._engine.chance import PILE, shuffle, stream
from dackel_env._engine.game import GAME, cards_in_play
from dackel_env._jit.compiler import kernel
from dackel_env._jit.intrinsics import record_at
from dackel_env._shared import batch_of, games_in, records_of

from .player import Player, turns_at

# A batch with more games than this no longer fits the processor's cache.
GAMES_AT_ONCE = 8192
# A batch drops its finished games once fewer than this share of them still runs.
_WORTH_KEEPING = 0.7


def roll_out(
    games: Array,
    first_actions: Array | None,
    options: Options,
    player: Player,
    opponents: Player | None = None,
    me: Array | int = 0,
) -> Array:
    """Play the games to their end, and return each seat's share of the win: games × seats.

    Each game starts with its entry of `first_actions`, if those are given. Then `player` plays the
    seat `me`, and `opponents` the others. Without `opponents`, `player` plays all seats.
    `games` is overwritten.
    """
    return final_shares(_play_on(games, first_actions, options, player, opponents, me), options)


def finish_round(
    games: Array,
    first_actions: Array | None,
    options: Options,
    player: Player,
    opponents: Player | None = None,
    me: Array | int = 0,
) -> Array:
    """Play as `roll_out` does, but stop after the current round, and return the games."""
    records = records_of(games)
    max_rounds = records["max_rounds"].copy()
    records["max_rounds"] = records["round"] + 1
    ends = _play_on(games, first_actions, options, player, opponents, me)
    records_of(ends)["max_rounds"] = max_rounds
    return ends


def begin_next_round(ends: Array, options: Options) -> Array:
    """Deal the next round in copies of games that `finish_round` has stopped."""
    games = ends.copy()
    records = records_of(games)
    records["start_seat"] = (records["start_seat"] + 1) % options.num_players
    records["truncated"] = 0
    return games_in(batch_of(games, options, begin=True))


def is_undecided(ends: Array, options: Options) -> Array:
    """Mark the games, between two rounds, that nobody has won and that somebody still can."""
    to_go = records_of(ends)["cards_left"][:, : options.num_players].min(1) - options.goal
    undecided: Array = (to_go > 0) & (to_go <= rounds_left(ends) * options.hand_size)
    return undecided


def rounds_left(games: Array) -> Array:
    """Count the rounds until each game is truncated, including one that is under way."""
    records = records_of(games)
    left: Array = records["max_rounds"].astype(np.int64) - records["round"]
    return left


def final_shares(ends: Array, options: Options) -> Array:
    """Return each seat's share of the win, games × seats. A game without a winner is even."""
    cards = records_of(ends)["cards_left"][:, : options.num_players]
    fewest = cards.min(1, keepdims=True)
    winners = (cards == fewest) | (fewest > options.goal)
    shares: Array = winners / winners.sum(1, keepdims=True)
    return shares


def new_games(count: int, options: Options, seed: int) -> Array:
    batch = Batch(count, options, autoreset=False)
    batch.reset(seed)
    return games_in(batch)


@kernel
def draw_futures(games: Array, seeds: Array) -> None:
    """Redraw what no seat can know yet: the order of the piles, and all later random events."""
    for row in range(len(games)):
        game = record_at(games[row], GAME)
        game.seed, game.dealt_round = seeds[row], NOBODY
        for seat in range(game.num_players):
            rest = game.pile[seat, game.drawn[seat] : cards_in_play(game)]
            shuffle(rest, len(rest), stream(game.seed, 0, PILE, seat, 0))


def _play_on(
    games: Array,
    first_actions: Array | None,
    options: Options,
    player: Player,
    opponents: Player | None,
    me: Array | int,
) -> Array:
    """Play until every game is over, and return the games as they ended."""
    me = np.broadcast_to(me, len(games))
    batch, numbers, ends = batch_of(games, options), np.arange(len(games)), np.empty_like(games)
    step = batch.current if first_actions is None else batch.step(first_actions)
    while True:
        is_running = step.seat != NOBODY
        rows = np.flatnonzero(is_running)
        if len(rows) < _WORTH_KEEPING * len(batch):
            ends[numbers[~is_running]] = games_in(batch)[~is_running]
            if not len(rows):
                return ends
            batch, numbers = batch.take(rows), numbers[rows]
            step, rows = batch.current, np.arange(len(rows))
        actions = np.zeros(len(batch), np.int64)
        movers = [(player, rows)]
        if opponents is not None:
            is_mine = step.seat[rows] == me[numbers[rows]]
            movers = [(player, rows[is_mine]), (opponents, rows[~is_mine])]
        for mover, asked in movers:
            if len(asked):
                actions[asked] = mover.act(turns_at(step, asked, options))
                mover.moves_played += len(asked)
        step = batch.step(actions)
