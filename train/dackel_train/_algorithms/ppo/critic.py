"""The critic's inputs, which include the hidden dice and hands, and its compiled forward pass.

Knowing the dice, the critic takes most of their luck out of the advantages. The policy never reads
these inputs.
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

# The critic reads this many numbers about each seat.
PER_SEAT = 7
CRITIC_INPUTS = PER_SEAT * MAX_SEATS
# `ppo.dice_loss` predicts three facts about each animal: whether one more card would find a die,
# whether a second would too, and whether all of the mover's laid cards have dice.
TRUTHS = 3
_ONE_MORE, _TWO_MORE, _MINE_SAFE = range(TRUTHS)
# The rows of `counts` hold laid and bare cards by seat, and free dice and laid cards by animal.
_LAID, _BARE, _FREE, _TAKEN = _COUNTS = range(4)


def read_true_table(games: Array, rows: Array, critic_inputs: Array, truths: Array) -> None:
    """Fill the critic's inputs and the targets of `ppo.dice_loss` for these rows of `games`.

    `critic_inputs` gets PER_SEAT numbers for each seat, starting with the one to move. `truths` is
    bool, rows × 9 animals × TRUTHS.
    """
    _read(games, rows, np.empty((len(_COUNTS), ANIMALS), np.int64), critic_inputs, truths)


def critic_inputs_between_rounds(observations: Array) -> Array:
    """Return the critic's inputs for truncated games, whose next hands and dice do not exist."""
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
    """Return the critic's inputs about one seat.

    Of the cards in its hand, `good` ones would find a die, `trusted` ones are good ones that it
    believes in, and `traps` are those that it believes in wrongly.
    """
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
        scratch = aligned((1, TILE, self.hidden.shape[1]), np.float32)
        run_critic(self, context, critic_inputs, scratch, values)
        return values[:, 0]


@kernel
def run_critic(
    layers: CompiledCritic, contexts: Array, critic_inputs: Array, scratch: Array, values: Array
) -> None:
    """Fill `values`. If `scratch` has enough tiles, it keeps the hidden units for the gradients."""
    layer, wide = layers.hidden, contexts.shape[1]
    read = wide + critic_inputs.shape[1]
    for start in range(0, len(values), TILE):
        rows = slice(start, start + TILE)
        hidden = scratch[start // TILE % len(scratch), : len(values[rows])]
        multiply(hidden, layer[-1:], contexts[rows], layer[:wide], LINEAR)
        multiply(hidden, hidden, critic_inputs[rows], layer[wide:read], RELU)
        apply_layer(layers.value, hidden, values[rows], LINEAR)
