"""Plays worlds on, to the end of the game or until the learned value can score them."""

import numpy as np

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import NOBODY
from dackel_env._engine.chance import PILE, shuffle, stream
from dackel_env._engine.game import GAME, cards_in_play
from dackel_env._jit.compiler import kernel
from dackel_env._jit.intrinsics import record_at
from dackel_env._shared import batch_of, games_in, records_of

from .player import Player, turns_at
from .value import learned_shares

# More games than this in a batch no longer fit the cache.
GAMES_AT_ONCE = 8192
# Games that are over are dropped once fewer than this share of a batch still runs.
_WORTH_KEEPING = 0.7


def roll_out(
    games: Array,
    first_actions: Array | None,
    options: Options,
    player: Player,
    opponents: Player | None = None,
    me: Array | int = 0,
    use_value: bool = False,
) -> Array:
    """Each seat's share of the win: games × seats. The games' rows are used up.

    `player` plays each game's seat `me`, and without `opponents` all seats. A truncated game
    counts as a win shared by all.
    """
    if use_value:
        records_of(games)["max_rounds"] = records_of(games)["round"] + 1
    me = np.broadcast_to(me, len(games))
    ends = _played_out(games, first_actions, options, player, opponents, me)
    cards = records_of(ends)["cards_left"][:, : options.num_players]
    fewest = cards.min(1, keepdims=True)
    is_open = fewest[:, 0] > options.goal
    winners = (cards == fewest) | is_open[:, None]
    shares: Array = winners / winners.sum(1, keepdims=True)
    if use_value and is_open.any():
        shares[is_open] = learned_shares(ends[is_open], options.num_players)
    return shares


@kernel
def draw_futures(games: Array, seeds: Array) -> None:
    """Draw afresh what no seat can know yet: the order of the piles, and all chance to come."""
    for row in range(len(games)):
        game = record_at(games[row], GAME)
        game.seed, game.dealt_round = seeds[row], NOBODY
        for seat in range(game.num_players):
            rest = game.pile[seat, game.drawn[seat] : cards_in_play(game)]
            shuffle(rest, len(rest), stream(game.seed, 0, PILE, seat, 0))


def _played_out(
    games: Array,
    first_actions: Array | None,
    options: Options,
    player: Player,
    opponents: Player | None,
    me: Array,
) -> Array:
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
        if opponents is not None:
            is_mine = step.seat[rows] == me[numbers[rows]]
            rows, theirs = rows[is_mine], rows[~is_mine]
            if len(theirs):
                actions[theirs] = opponents.act(turns_at(step, theirs, options))
        if len(rows):
            actions[rows] = player.act(turns_at(step, rows, options))
        step = batch.step(actions)
