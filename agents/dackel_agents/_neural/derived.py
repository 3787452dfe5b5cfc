"""The network inputs called `derived`: 16 features per animal, then 76 for the table.

Stored checkpoints depend on every feature here, so never change one. Add new inputs beside them.
"""

import numpy as np

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import (
    ANIMALS,
    DICE_LOOK,
    EXTRA_CARD,
    FOCUS_RATE,
    GLANCE_RATE,
    HAND_LOOK,
    HAND_RATE,
    HAND_SIZE,
    HIDE_CARD,
    JOKER_CARD,
    JOKERS,
    LAYING,
    MAX_SEATS,
    OVER,
    PERCENT,
    SLIP_RATE,
)
from dackel_env._engine.beliefs import Material
from dackel_env._engine.view import VIEW, View
from dackel_env._jit.compiler import compile_ahead, compiled, kernel
from dackel_env._jit.intrinsics import clear, put, record_at
from dackel_env._jit.lanes import Lanes, at_least, lanes, largest, new_table, store_by_animal, where
from dackel_env._shared import material_of

from .._scripted.base import material_for
from .._scripted.reading import OpponentModel, Reading, cards_laid, chance_safe, read_table

PER_ANIMAL, OF_ROUND, OF_ME, PER_OPPONENT = 16, 21, 19, 9
OF_TABLE = OF_ROUND + OF_ME + PER_OPPONENT * (MAX_SEATS - 1)
# The GRU of the kind `animals` reads only this many features of each animal, the first ones.
TO_REMEMBER = 3
OF_ANIMALS = ANIMALS * PER_ANIMAL
DERIVED = OF_ANIMALS + OF_TABLE

_OPPONENTS = OpponentModel(bluff=0.38, spare=0.12, overlook=0.65)


def derive(observations: Array, options: Options | None, inputs: Array) -> None:
    """Fill `inputs`, float32 and rows × DERIVED, from observations that were already checked."""
    _derive(observations, material_for(observations, options), inputs)


def prepare_to_derive() -> None:
    """Start compiling `derive` on another core."""
    observations, inputs = np.empty((0, VIEW.itemsize), np.int8), np.empty((0, DERIVED), np.float32)
    compile_ahead(_derive, observations, material_of(None), inputs)


@compiled
def _squash(cards: float) -> float:
    """Map a number of cards into (-1, 1), most steeply near 0, where a card matters most."""
    return cards / (2 + abs(cards))


@compiled
def _of_animals(view: View, reading: Reading, safety: Array) -> tuple[Lanes, ...]:
    """Return the 16 features of each animal, for columns 0 to 143.

    In order: the dice that I recall; whether I noticed it in my hand; whether the looks are still
    fresh; recalled dice less laid cards; whether I hold one, and two; the probability that one more
    card finds a die, and two more; the probability that opponents take the last die first; the
    cards that they probably hold, and that they still own; those that the next seat probably holds;
    my laid cards, and theirs; the risk to my laid cards; my cards outside the snake.
    """
    recalled, hand, mine = lanes(view.dice_recalled), lanes(view.hand), lanes(view.laid[0])
    spare = recalled - reading.laid
    return (
        recalled / 2,
        1.0 * (lanes(view.hand_recalled) > 0),
        lanes(view.phase <= DICE_LOOK and view.dice_ticks <= 1),
        spare / (2 + at_least(spare, 0 - spare)),
        1.0 * (hand > 0),
        1.0 * (hand > 1),
        2 * reading.first - 1,
        2 * reading.second - 1,
        2 * reading.urgency,
        reading.demand / 2,
        reading.still_owned / 4,
        reading.held_by_next / 2,
        mine / 2,
        (reading.laid - mine) / 2,
        2 * (1 - lanes(safety[0])),
        (lanes(view.owned[0]) - mine) / 2,
    )


@compiled
def _of_round(view: View, material: Material) -> tuple[float, ...]:
    """Return the features of the round, for columns 144 to 164.

    In order: four flags for the phase; whether I start, and who does; the seats, and whether they
    are two; the opponents still in, and whether none is; cards owed; the ticks of both looks, and
    their limit; special cards left; the shares of my hand and of the dice that I recall; my four
    memory rates.
    """
    cards, dice, still_in = 0, 0, 0
    for animal in range(ANIMALS):
        cards += view.hand_recalled[animal]
        dice += view.dice_recalled[animal]
    for seat in range(1, view.num_players):
        still_in += not view.passed[seat]
    return (
        # A truncated game looks like the start of a round, so that the critic can bootstrap.
        1.0 * (view.phase == HAND_LOOK or view.phase == OVER),
        1.0 * (view.phase == DICE_LOOK),
        1.0 * (view.phase == LAYING),
        1.0 * (view.phase == JOKERS),
        1.0 * (view.start_seat == 0),
        view.start_seat / max(view.num_players, 1),
        view.num_players / 2 - 1.5,
        1.0 * (view.num_players == 2),
        still_in / 2,
        1.0 * (still_in == 0),
        view.owed / 2,
        view.hand_ticks / 4,
        view.dice_ticks / 4,
        view.max_look / 4,
        min(view.specials_left, 3) / 3,
        cards / max(min(view.cards_left[0], material.hand_size), 1),
        dice / material.dice,
        view.memory[0, HAND_RATE] / PERCENT,
        view.memory[0, FOCUS_RATE] / PERCENT,
        view.memory[0, GLANCE_RATE] / PERCENT,
        5 * view.memory[0, SLIP_RATE] / PERCENT,
    )


@compiled
def _of_me(view: View, reading: Reading, safety: Array) -> tuple[float, ...]:
    """Return the features of the observing seat, for columns 165 to 183.

    In order: my hides; my extras; whether I hold one joker, and two; the probability that my laid
    cards are safe; their number, and whether it is 0; my bare cards at the latest settlement; my
    cards above the goal; the cards that I must still lay to reach it, and whether they are 0, 1 or
    2; my best card's probability of a die; my number of good cards; the probability that an
    opponent finishes; the leader's distance from the goal; my lead if my cards hold, and if they
    fail.
    """
    laid = cards_laid(view, 0)
    to_go = view.cards_left[0] - laid - view.goal
    hand, good_cards = lanes(view.hand), 0.0
    first, second = where(hand > 0, reading.first, 0.0), where(hand > 1, reading.second, 0.0)
    for animal in range(ANIMALS):
        good_cards = good_cards + first[animal] ** 4 + second[animal] ** 4
    best = largest(at_least(at_least(first, second), 0.0))
    nobody_finishes, leader = 1.0, 2.0 * HAND_SIZE
    for seat in range(1, view.num_players):
        safe, theirs = chance_safe(safety, seat), cards_laid(view, seat)
        nobody_finishes *= 1 - safe * (view.cards_left[seat] - theirs <= view.goal)
        leader = min(leader, view.cards_left[seat] - safe * theirs - view.goal)
    return (
        _squash(2.0 * view.specials[HIDE_CARD]),
        _squash(2.0 * view.specials[EXTRA_CARD]),
        1.0 * (view.specials[JOKER_CARD] > 0),
        1.0 * (view.specials[JOKER_CARD] > 1),
        2 * chance_safe(safety, 0) - 1,
        laid / 4,
        1.0 * (laid == 0),
        view.settled_bare[0] / 2,
        (view.cards_left[0] - view.goal) / 8 - 1,
        _squash(1.0 * to_go),
        1.0 * (to_go <= 0),
        1.0 * (to_go == 1),
        1.0 * (to_go == 2),
        2 * best - 1,
        good_cards / 4,
        1 - nobody_finishes,
        _squash(leader),
        _squash(leader - to_go),
        _squash(leader - to_go - laid),
    )


@compiled
def _of_opponent(view: View, safety: Array, seat: int) -> tuple[float, ...]:
    """Return the 9 features of one opponent. Four opponents fill columns 184 to 219.

    In order: whether it is still in; its cards above the goal; its laid, special and face-down
    cards; the probability that its cards are safe; whether they would finish the game; my lead over
    it; its focus rate.
    """
    laid = cards_laid(view, seat)
    left = view.cards_left[seat] - laid
    return (
        1.0 * (not view.passed[seat]),
        (view.cards_left[seat] - view.goal) / 8 - 1,
        laid / 4,
        _squash(1.0 * view.special_count[seat]),
        _squash(2.0 * view.hidden[seat]),
        1.0 * (view.settled_bare[seat] == 0) if view.phase == JOKERS else chance_safe(safety, seat),
        1.0 * (left <= view.goal),
        _squash(1.0 * (left - view.cards_left[0] + cards_laid(view, 0))),
        view.memory[seat, FOCUS_RATE] / PERCENT,
    )


@kernel
def _derive(observations: Array, material: Material, inputs: Array) -> None:
    safety = new_table(MAX_SEATS)
    for row in range(len(observations)):
        view = record_at(observations[row], VIEW)
        reading = read_table(view, _OPPONENTS, material, safety)
        store_by_animal(inputs[row], _of_animals(view, reading, safety))
        table = inputs[row, OF_ANIMALS:]
        clear(table)
        put(table, 0, _of_round(view, material))
        put(table, OF_ROUND, _of_me(view, reading, safety))
        for seat in range(1, view.num_players):
            start = OF_ROUND + OF_ME + (seat - 1) * PER_OPPONENT
            put(table, start, _of_opponent(view, safety, seat))
