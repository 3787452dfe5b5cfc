"""The loops that Python calls. Games and observations arrive as rows of bytes."""

import numpy as np

from .chance import CHOICE, NEXT_GAME, SPREAD, draw, fraction, stream
from .compiler import Array, clear, compiled, copy, kernel, prefetch, record_at
from .game import GAME, Game, offset_of
from .rewards import pay
from .rules import legal_actions, play, shuffle_piles, start_round
from .terms import ACTIONS, ANIMALS, HIDE, NOBODY, OVER, PASS
from .view import VIEW, observe

# Two orders that stand in for an action: leave a game as it is, and begin its first round.
WAIT, BEGIN = -1, -2

# What a step did to a game.
GOES_ON, WON, TRUNCATED = range(3)

# A mask is copied in three parts from a table of bit patterns, which beats 23 single stores.
_MASK = np.dtype(
    [("lay", "i1", ANIMALS), ("hide", "i1", ANIMALS), ("others", "i1", ACTIONS - PASS)]
)
_ALL_ANIMALS = 2**ANIMALS - 1
_SPELT_OUT = (np.arange(_ALL_ANIMALS + 1)[:, None] >> np.arange(ANIMALS) & 1).astype(np.int8)
_CACHE_LINE, _GAME_SIZE, _BUSY_PART = 64, GAME.itemsize, offset_of("special_pile")


@kernel
def spread_seed(seed: Array, seeds: Array) -> None:
    """Many seeds from each one. The first is the seed itself, as in the AEC environment."""
    for row in range(len(seeds)):
        key = stream(seed[row], 0, SPREAD, 0, 0)
        for column in range(seeds.shape[1]):
            seeds[row, column] = draw(key, column) if column else seed[row]


@kernel
def set_up(games: Array, rows: Array, blank: Array, seeds: Array, go_on: bool) -> None:
    """Shuffle new games: those of the seeds, or with `go_on` those that follow them."""
    for row in rows:
        if go_on:
            seeds[row] = draw(stream(seeds[row], 0, NEXT_GAME, 0, 0), 0)
        copy(games[row], blank)
        shuffle_piles(record_at(games[row], GAME), seeds[row])


@kernel
def first_illegal(actions: Array, legal: Array, moving: Array, orders: Array) -> int:
    """Turn actions into orders. Returns the row of an illegal action, or NOBODY."""
    for row in range(len(actions)):
        action = actions[row]
        if not (moving[row] and legal[row]):
            orders[row] = WAIT
        elif 0 <= action < ACTIONS and legal[row] >> action & 1:
            orders[row] = action
        else:
            return row
    return NOBODY


@compiled
def agents_number(game: Game) -> float:
    """A number for the seat to move. It is keyed by position, which glimpse steps do not shift."""
    key = stream(game.seed, game.round, CHOICE, game.turn, game.hand_ticks + game.dice_ticks)
    return fraction(draw(key, game.phase << 16 | game.snake_length << 8 | game.owed))


@compiled
def write_mask(legal: int, mask: Array) -> None:
    parts = record_at(mask, _MASK)
    copy(parts.lay, _SPELT_OUT[legal & _ALL_ANIMALS])
    copy(parts.hide, _SPELT_OUT[legal >> HIDE & _ALL_ANIMALS])
    copy(parts.others, _SPELT_OUT[legal >> PASS])


@compiled
def carry_out(game: Game, order: int, rewards: Array) -> bool:
    """Returns whether a round ended."""
    if order == BEGIN:
        start_round(game)
    elif order != WAIT and play(game, order):
        pay(game, rewards)
        return True
    return False


@kernel
def step_games(
    rows: Array,
    games: Array,
    orders: Array,
    legal: Array,
    observations: Array,
    masks: Array,
    seats: Array,
    uniform: Array,
    rewards: Array,
    outcomes: Array,
) -> None:
    for index in rows:
        row = np.uint64(index)  # Unsigned, to spare each array its check for a negative index.
        for offset in range(_GAME_SIZE, _GAME_SIZE + _BUSY_PART, _CACHE_LINE):
            prefetch(games[row], offset)  # The next game, while this one is played.
        game = record_at(games[row], GAME)
        if carry_out(game, orders[row], rewards[row]) and game.phase == OVER:
            outcomes[row] = TRUNCATED if game.truncated else WON
        legal[row] = legal_actions(game)
        write_mask(legal[row], masks[row])
        seats[row] = NOBODY if game.phase == OVER else game.turn
        uniform[row] = agents_number(game)
        if game.phase == OVER:
            clear(observations[row])
        else:
            observe(game, np.int64(game.turn), record_at(observations[row], VIEW))  # type: ignore[arg-type]


@kernel
def observe_games(games: Array, seats: Array, observations: Array) -> None:
    for row in range(len(games)):
        observe(record_at(games[row], GAME), seats[row], record_at(observations[row], VIEW))


@kernel
def is_within(observations: Array, high: Array) -> bool:
    """Takes unsigned bytes, in which a negative entry is a large one."""
    outside = False
    for row in range(len(observations)):
        for entry in range(np.uint64(len(high))):
            outside |= observations[row, entry] > high[entry]
    return not outside


# A single game has kernels of its own, since each argument costs more than a step does.

ILLEGAL, ROUND_ENDED = -1, 1 << 3


@kernel
def step_game(row: Array, order: int, rewards: Array) -> int:
    """Returns ILLEGAL, or the seat to move plus ROUND_ENDED if one did."""
    game = record_at(row, GAME)
    if order != BEGIN and not legal_actions(game) >> order & 1:
        return ILLEGAL
    ended = carry_out(game, order, rewards)
    return game.turn + ended * ROUND_ENDED


@kernel
def observe_game(row: Array, seat: int, observation: Array, mask: Array) -> None:
    game = record_at(row, GAME)
    observe(game, seat, record_at(observation, VIEW))
    write_mask(legal_actions(game) if seat == game.turn else 0, mask)


@kernel
def uniform_of_game(row: Array) -> float:
    return agents_number(record_at(row, GAME))
