"""What the critic is told of the true table. The policy never reads it.

Knowing the dice, the critic takes most of their luck out of the advantages.
"""

from typing import NamedTuple

import numpy as np

from dackel_agents._neural.derived import put
from dackel_env import view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS, DICE, JOKER_CARD, JOKERS, MAX_SEATS, MAX_SNAKE
from dackel_env._engine.game import Game, seat_after
from dackel_env._jit.compiler import compiled, kernel
from dackel_env._jit.intrinsics import clear, record_at
from dackel_env._shared import STATE

PER_SEAT = 7
PEEKED = PER_SEAT * MAX_SEATS
# Per animal: one more card would find a die; so would a second; my cards all have dice.
TRUTHS = 3
_ONE_MORE, _TWO_MORE, _MINE_SAFE = range(TRUTHS)
# The rows of `counts`: cards by seat, bare cards by seat, and free dice by animal.
_LAID, _BARE, _FREE = range(3)


class Peek(NamedTuple):
    seats: Array  # float32, rows × PEEKED, counted from the seat to move
    truths: Array  # float32, rows × 9 × TRUTHS


def peek(states: Array) -> Peek:
    rows = len(states)
    result = Peek(
        np.zeros((rows, PEEKED), np.float32), np.ones((rows, ANIMALS, TRUTHS), np.float32)
    )
    _peek(states, np.empty((3, ANIMALS), np.int64), np.empty(ANIMALS, np.int64), *result)
    return result


def peek_between_rounds(observations: Array) -> Array:
    """`Peek.seats` for a game that was cut off, whose next hands and dice do not exist."""
    states = np.zeros((len(observations), STATE.itemsize), np.int8)
    state, seen = view(states), view(observations)
    for name in ("num_players", "goal", "cards_left"):
        state[name] = seen[name]
    state["specials"][:, 0] = seen["specials"]
    # An average hand stands in for the next: each animal once, and a die or two for each.
    state["hand"], state["dice"] = seen["owned"] > 0, np.arange(DICE) % ANIMALS
    return peek(states).seats


@compiled
def _of_seat(game: Game, seat: int, counts: Array, taken: Array) -> tuple[float, ...]:
    laid, bare, jokers = counts[_LAID, seat], counts[_BARE, seat], game.specials[seat, JOKER_CARD]
    if game.phase == JOKERS:
        bare = game.settled_bare[seat]
    safe, good, trusted, traps = bare <= jokers, 0, 0, 0
    if not game.passed[seat]:
        for animal in range(ANIMALS):
            hand, free = game.hand[seat, animal], max(counts[_FREE, animal], 0)
            believed = min(hand, max(game.dice_recalled[seat, animal] - taken[animal], 0))
            good += min(hand, free)
            trusted += min(believed, free)
            traps += max(believed - free, 0)
    to_go = game.cards_left[seat] - game.goal - laid * safe
    return (
        1.0 * (not safe),
        laid * safe / 4,
        good * safe / 5,
        trusted * safe / 5,
        1.0 * min(traps, 1) * safe,
        2 / (2 + max(to_go, 0)),
        min(jokers - bare * safe, 2) / 2,
    )


@kernel
def _peek(states: Array, counts: Array, taken: Array, seats: Array, truths: Array) -> None:
    for row in range(len(states)):
        game = record_at(states[row], STATE)
        clear(counts)
        clear(taken)
        for die in range(DICE):
            counts[_FREE, game.dice[die]] += 1
        for place in range(MAX_SNAKE):
            seat, animal = game.snake_seat[place] - 1, game.snake_animal[place] - 1
            if seat < 0:
                break
            counts[_LAID, seat] += 1
            counts[_FREE, animal] -= 1
            taken[animal] += 1
            if counts[_FREE, animal] < 0:
                counts[_BARE, seat] += 1
                truths[row, animal, _MINE_SAFE] *= seat != game.turn
        for animal in range(ANIMALS):
            truths[row, animal, _ONE_MORE] = counts[_FREE, animal] > 0
            truths[row, animal, _TWO_MORE] = counts[_FREE, animal] > 1
        for places in range(game.num_players):
            seat = seat_after(game, game.turn, places)
            put(seats[row], places * PER_SEAT, _of_seat(game, seat, counts, taken))
