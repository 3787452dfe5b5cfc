"""The engine's entry points for Python. Games and observations are passed as rows of bytes."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Array
from .._base.terms import ACTIONS, NOBODY, OVER
from .._jit.compiler import compiled, kernel
from .._jit.intrinsics import clear, copy, prefetch, record_at
from .._jit.sharing import DONE, ENDED, arrive, claim, count, leave
from .chance import CHOICE, NEXT_GAME, SPREAD, Bits, draw, fraction, stream
from .game import GAME, Game, offset_of
from .masks import write_mask
from .rewards import pay
from .rules import legal_actions, play, shuffle_piles, start_round
from .view import VIEW, observe

# An order is an action, or WAIT to leave a game as it is, or BEGIN to start its next round.
WAIT, BEGIN = -1, -2

GAME_SIZE, VIEW_SIZE = GAME.itemsize, VIEW.itemsize
_MAX_SHIFT = 32  # Shifting a 32-bit number by this many places or more has no defined result.
_CACHE_LINE = 64
_OFTEN_READ = offset_of("die_noticed")  # Most steps read only the bytes before this field.


class StepArrays(NamedTuple):
    """The arrays that a kernel fills for a `Step`, which describes each of them."""

    observation: Array
    action_mask: Array
    seat: Array
    uniform: Array
    rewards: Array
    terminated: Array
    truncated: Array
    game_seed: Array


class Ended(NamedTuple):
    """The games that a step ended, in any order: their rows, and copies from before the restart."""

    rows: Array
    games: Array


@kernel
def spread_seed(seed: Array, seeds: Array) -> None:
    """Fill each row of `seeds` with unrelated seeds, derived from that row's entry of `seed`.

    The first is the given seed itself, so a batch's first game is the AEC environment's game.
    """
    for row in range(len(seeds)):
        key = stream(seed[row], 0, SPREAD, 0, 0)
        for column in range(seeds.shape[1]):
            seeds[row, column] = draw(key, column) if column else seed[row]


@compiled
def next_seed(seed: Bits) -> Bits:
    """Return the seed of the game that follows the game of `seed`."""
    return draw(stream(seed, 0, NEXT_GAME, 0, 0), 0)


@compiled
def set_up_game(row: Array, blank: Array, seed: Bits) -> None:
    copy(row, blank)
    shuffle_piles(record_at(row, GAME), seed)


@kernel
def set_up(games: Array, rows: Array, blank: Array, seeds: Array, go_on: bool) -> None:
    """Shuffle new games in the given rows. With `go_on`, use the seeds that follow `seeds`."""
    for row in rows:
        if go_on:
            seeds[row] = next_seed(seeds[row])
        set_up_game(games[row], blank, seeds[row])


@kernel
def first_illegal(actions: Array, legal: Array, moving: Array, orders: Array) -> int:
    """Copy each action into `orders`, or WAIT for a game that does not move in this step.

    Return the first row whose action is illegal, or NOBODY if all are legal.
    """
    first = len(actions)
    # The loop has no early return, so that the compiler can vectorise it.
    for row in range(len(actions)):
        action, moves = actions[row], moving[row] & (legal[row] != 0)
        is_legal = (action >= 0) & (action < ACTIONS) & (legal[row] >> action % _MAX_SHIFT & 1)
        orders[row] = action if moves else WAIT
        first = min(first, row if moves & (not is_legal) else len(actions))
    return first if first < len(actions) else NOBODY


@compiled
def uniform_for_agent(game: Game) -> float:
    """Return the random number in [0, 1) that the seat to move may use for its choice.

    It is keyed by the position and not by a count of moves, so the extra moves of glimpse mode
    do not change it.
    """
    key = stream(game.seed, game.round, CHOICE, game.turn, game.hand_ticks + game.dice_ticks)
    return fraction(draw(key, game.phase << 16 | game.snake_length << 8 | game.owed))


@compiled
def carry_out(game: Game, order: int, rewards: Array) -> bool:
    """Play an action and add its rewards. Ignore WAIT and BEGIN. Return whether a round ended."""
    if order < 0 or not play(game, np.int64(order)):  # type: ignore[arg-type]
        return False
    pay(game, rewards)
    return True


@compiled
def write_step_row(game: Game, row: int, arrays: StepArrays) -> int:
    """Write what the seat to move sees into one row of `arrays`. Return its legal actions."""
    legal = legal_actions(game)
    write_mask(legal, arrays.action_mask[row])
    arrays.uniform[row], arrays.game_seed[row] = uniform_for_agent(game), game.seed
    if game.phase == OVER:
        arrays.seat[row] = NOBODY
        clear(arrays.observation[row])
    else:
        arrays.seat[row] = game.turn
        observe(game, np.int64(game.turn), record_at(arrays.observation[row], VIEW))  # type: ignore[arg-type]
    return legal


@compiled
def prefetch_next_rows(game: Array, observation: Array) -> None:
    """Load the next rows into the CPU's cache early, since a large batch does not fit in it."""
    for offset in range(0, _OFTEN_READ, _CACHE_LINE):
        prefetch(game, GAME_SIZE + offset)
    for offset in range(0, VIEW_SIZE, _CACHE_LINE):
        prefetch(observation, 2 * VIEW_SIZE + offset)


@kernel
def step_games(
    thread: int,
    shares: Array,
    steps_begun: Array,
    games: Array,
    orders: Array,
    legal: Array,
    blank: Array,
    autoreset: bool,
    arrays: StepArrays,
    ended: Ended,
    notes: Array,
) -> bool:
    """Step the games that this thread can claim. Return whether all threads have finished.

    `notes` receives each game's move, as a row of a `MoveLog`.
    """
    begun = arrive(shares, thread, steps_begun)
    start, stop = claim(shares, thread)
    while start < stop:
        clear(arrays.rewards[start:stop])
        # With an unsigned index, numba leaves out its handling of negative indices.
        for row in range(np.uint64(start), np.uint64(stop)):
            prefetch_next_rows(games[row], arrays.observation[row])
            game, order = record_at(games[row], GAME), orders[row]
            notes[row] = order + (order >= 0) * ACTIONS * game.turn
            is_over = carry_out(game, order, arrays.rewards[row]) and game.phase == OVER
            arrays.terminated[row] = is_over and not game.truncated
            arrays.truncated[row] = is_over and game.truncated
            if is_over:
                notes[row] = BEGIN
                place = count(shares, ENDED, 1)
                ended.rows[place] = row
                copy(ended.games[place], games[row])
                if autoreset:
                    set_up_game(games[row], blank, next_seed(game.seed))
            if order == BEGIN or (is_over and autoreset):
                start_round(game)
            legal[row] = write_step_row(game, row, arrays)
        count(shares, DONE, stop - start)
        start, stop = claim(shares, thread)
    return leave(shares, thread, len(games), steps_begun, begun)


@kernel
def observe_games(games: Array, seats: Array, observations: Array) -> None:
    for row in range(len(games)):
        observe(record_at(games[row], GAME), seats[row], record_at(observations[row], VIEW))


@kernel
def is_within(observations: Array, high: Array) -> bool:
    """Whether no entry exceeds its bound. Pass unsigned bytes, so that negative entries do too."""
    outside = False
    for row in range(len(observations)):
        for entry in range(np.uint64(len(high))):
            outside |= observations[row, entry] > high[entry]
    return not outside


# The AEC environment uses these kernels for one game. They take few arguments, because passing an
# array from Python costs more than a step does.

ILLEGAL, ROUND_ENDED = -1, 1 << 3


@kernel
def step_game(row: Array, order: int, rewards: Array) -> int:
    """Play one order. Return ILLEGAL, or the seat to move plus ROUND_ENDED if a round has ended."""
    game = record_at(row, GAME)
    if order == BEGIN:
        start_round(game)
    elif not legal_actions(game) >> order & 1:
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
    return uniform_for_agent(record_at(row, GAME))
