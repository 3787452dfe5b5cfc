"""The shipped value: each seat's share of the win, from the table between two rounds."""

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.terms import (
    ANIMALS,
    CARDS,
    COPIES,
    EXTRA_CARD,
    FOCUS_RATE,
    GLANCE_RATE,
    HAND_RATE,
    HIDE_CARD,
    JOKER_CARD,
    PERCENT,
    SLIP_RATE,
)
from dackel_env._engine.game import GAME, Game, left_of, places_between
from dackel_env._jit.compiler import compiled, kernel
from dackel_env._jit.intrinsics import put, record_at
from dackel_env._jit.vectors import LINEAR, RELU

from .._neural.compiled import dense
from .learned import layers_in

OF_RACE, OF_CARDS = 22, 12


def learned_shares(games: Array, seats: int) -> Array:
    """Games × seats, for games that `max_rounds` has just cut off."""
    read, combine, score = layers_in("value")
    inputs = value_inputs(games, seats)
    own = dense(read, inputs.reshape(len(games) * seats, -1), RELU).reshape(len(games), seats, -1)
    # Each seat is scored beside the next one and the mean of all.
    table = np.broadcast_to(own.mean(1, keepdims=True), own.shape)
    beside = np.concatenate([own, np.roll(own, -1, 1), table], 2).reshape(len(games) * seats, -1)
    logits = dense(score, dense(combine, beside, RELU), LINEAR).reshape(-1, seats).astype(float)
    odds = np.exp(logits - logits.max(1, keepdims=True))
    shares: Array = odds / odds.sum(1, keepdims=True)
    return shares


def value_inputs(games: Array, seats: int) -> Array:
    inputs = np.empty((len(games), seats, OF_RACE + OF_CARDS), np.float32)
    _write_inputs(games, inputs)
    return inputs


@compiled
def _of_race(game: Game, seat: int) -> tuple[float, ...]:
    to_go, nearest = game.cards_left[seat] - game.goal, CARDS
    for other in range(game.num_players):
        nearest = nearest if other == seat else min(nearest, game.cards_left[other] - game.goal)
    place = places_between(game, left_of(game, game.start_seat), seat)
    return (
        to_go / 8 - 1,
        2 / (1 + to_go),
        1.0 * (to_go == 1),
        1.0 * (to_go == 2),
        nearest / 8 - 1,
        2 / (1 + nearest),
        (nearest - to_go) / 4,
        1.0 * (place == 0),
        1.0 * (place == 1),
        1.0 * (place == game.num_players - 1),
        place / 2,
        game.num_players / 2 - 1.5,
        1.0 * (game.num_players == 2),
        1.0 * game.specials[seat, HIDE_CARD],
        1.0 * game.specials[seat, EXTRA_CARD],
        1.0 * game.specials[seat, JOKER_CARD],
        1.0 * (game.specials[seat, JOKER_CARD] > 0),
        min(game.specials_left, 4) / 4,
        2 * game.memory[seat, HAND_RATE] / PERCENT - 1,
        4 * game.memory[seat, FOCUS_RATE] / PERCENT - 2,
        4 * game.memory[seat, GLANCE_RATE] / PERCENT - 1,
        10 * game.memory[seat, SLIP_RATE] / PERCENT,
    )


@compiled
def _of_cards(game: Game, seat: int) -> tuple[float, ...]:
    """A pair needs two dice, and an animal that others own is contested."""
    pairs, kept_pairs, kept, shown = 0, 0, 0, 0
    rivals, rival_pairs, kept_rivals, next_rivals, alone = 0, 0, 0, 0, 0
    for animal in range(ANIMALS):
        owned, held = game.owned[seat, animal], game.hand[seat, animal]
        theirs, their_held = -owned, -held
        for other in range(game.num_players):
            theirs += game.owned[other, animal]
            their_held += game.hand[other, animal]
        pairs += owned == COPIES
        kept_pairs += held == COPIES
        kept += held
        shown += game.shown[seat, animal]
        rivals += (owned > 0) * theirs
        rival_pairs += (owned == COPIES) * theirs
        kept_rivals += (held > 0) * their_held
        next_rivals += (owned > 0) * game.owned[left_of(game, seat), animal]
        alone += (owned > 0) * (theirs == 0)
    others, animals = game.num_players - 1, game.cards_left[seat] - pairs
    return (
        pairs / 3 - 1,
        animals / 3 - 2,
        2 * pairs / animals - 1,
        kept_pairs / 2 - 1,
        (kept - kept_pairs) / 2 - 2,
        kept / 4 - 1,
        shown / 3,
        2 * rivals / (others * animals) - 2,
        rival_pairs / (others * 6),
        kept_rivals / (others * 3) - 1,
        2 * next_rivals / animals - 2,
        alone / 2,
    )


@kernel
def _write_inputs(games: Array, inputs: Array) -> None:
    for row in range(len(games)):
        game = record_at(games[row], GAME)
        for seat in range(game.num_players):
            put(inputs[row, seat], 0, _of_race(game, seat))
            put(inputs[row, seat], OF_RACE, _of_cards(game, seat))
