"""What the critic is told of the true table, and its compiled forward pass.

Knowing the dice, it takes most of their luck out of the advantages. The policy never reads them.
"""

from typing import NamedTuple

import numpy as np

from dackel_agents._neural.compiled import TILE
from dackel_env import view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS, DICE, JOKER_CARD, JOKERS, MAX_SEATS
from dackel_env._engine.game import GAME, Game, records_of, seat_after
from dackel_env._jit.compiler import compiled, kernel
from dackel_env._jit.intrinsics import clear, put, record_at
from dackel_env._jit.vectors import LINEAR, RELU, aligned, apply_layer, multiply

PER_SEAT = 7
CRITIC_INPUTS = PER_SEAT * MAX_SEATS
# Per animal: one more card would find a die; so would a second; my cards all have dice.
TRUTHS = 3
_ONE_MORE, _TWO_MORE, _MINE_SAFE = range(TRUTHS)
# The rows of `counts`: cards by seat, bare cards by seat, free dice and laid cards by animal.
_LAID, _BARE, _FREE, _TAKEN = _COUNTS = range(4)


def read_true_table(games: Array, rows: Array, critic_inputs: Array, truths: Array) -> None:
    """Fill PER_SEAT float32s for each seat, from the one to move, and bool rows × 9 × 3."""
    _read(games, rows, np.empty((len(_COUNTS), ANIMALS), np.int64), critic_inputs, truths)


def critic_inputs_between_rounds(observations: Array) -> Array:
    """For a game that was cut off, whose next hands and dice do not exist."""
    rows = len(observations)
    games = np.zeros((rows, GAME.itemsize), np.int8)
    game, seen = records_of(games), view(observations)
    for name in ("num_players", "goal", "cards_left"):
        game[name] = seen[name]
    game["specials"][:, 0] = seen["specials"]
    # An average hand stands in for the next: each animal once, and a die or two for each.
    game["hand"], game["dice"] = seen["owned"] > 0, np.arange(DICE) % ANIMALS
    game["dice_count"] = DICE
    critic_inputs = np.empty((rows, CRITIC_INPUTS), np.float32)
    read_true_table(games, np.arange(rows), critic_inputs, np.empty((rows, ANIMALS, TRUTHS), bool))
    return critic_inputs


@compiled
def _of_seat(game: Game, seat: int, counts: Array) -> tuple[float, ...]:
    laid, bare, jokers = counts[_LAID, seat], counts[_BARE, seat], game.specials[seat, JOKER_CARD]
    if game.phase == JOKERS:
        bare = game.settled_bare[seat]
    safe, good, trusted, traps = bare <= jokers, 0, 0, 0
    if not game.passed[seat]:
        for animal in range(ANIMALS):
            hand, free = game.hand[seat, animal], max(counts[_FREE, animal], 0)
            recalled = game.dice_recalled[seat, animal] - counts[_TAKEN, animal]
            believed = min(hand, max(recalled, 0))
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
def _read(games: Array, rows: Array, counts: Array, critic_inputs: Array, truths: Array) -> None:
    for row in range(len(rows)):
        game = record_at(games[rows[row]], GAME)
        clear(counts)
        clear(critic_inputs[row])
        for animal in range(ANIMALS):
            truths[row, animal, _MINE_SAFE] = True
        for die in range(game.dice_count):
            counts[_FREE, game.dice[die]] += 1
        for place in range(game.snake_length):
            seat, animal = game.snake_seat[place] - 1, game.snake_animal[place] - 1
            counts[_LAID, seat] += 1
            counts[_FREE, animal] -= 1
            counts[_TAKEN, animal] += 1
            if counts[_FREE, animal] < 0:
                counts[_BARE, seat] += 1
                truths[row, animal, _MINE_SAFE] &= seat != game.turn
        for animal in range(ANIMALS):
            truths[row, animal, _ONE_MORE] = counts[_FREE, animal] > 0
            truths[row, animal, _TWO_MORE] = counts[_FREE, animal] > 1
        for places in range(game.num_players):
            seat = seat_after(game, game.turn, places)
            put(critic_inputs[row], places * PER_SEAT, _of_seat(game, seat, counts))


class CompiledCritic(NamedTuple):
    hidden: Array
    value: Array

    def values(self, context: Array, critic_inputs: Array) -> Array:
        values = np.empty((len(context), 1), np.float32)
        room = aligned((1, TILE, self.hidden.shape[1]), np.float32)
        run_critic(self, context, critic_inputs, room, values)
        return values[:, 0]


@kernel
def run_critic(
    layers: CompiledCritic, contexts: Array, critic_inputs: Array, room: Array, values: Array
) -> None:
    """With enough tiles, `room` keeps all hidden units."""
    layer, wide = layers.hidden, contexts.shape[1]
    read = wide + critic_inputs.shape[1]
    for start in range(0, len(values), TILE):
        rows = slice(start, start + TILE)
        hidden = room[start // TILE % len(room), : len(values[rows])]
        multiply(hidden, layer[-1:], contexts[rows], layer[:wide], LINEAR)
        multiply(hidden, hidden, critic_inputs[rows], layer[wide:read], RELU)
        apply_layer(layers.value, hidden, values[rows], LINEAR)
