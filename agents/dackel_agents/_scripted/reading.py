"""Reading the table: what hands hold, what moves give away, and who is safe.

`bayes` and the derived inputs each bring their own `Tells`. The method is part of the checkpoint
format, so another one goes beside it.
"""

from typing import NamedTuple

from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS, DICE, FACE_DOWN, JOKERS, MAX_SEATS, MAX_SNAKE
from dackel_env._engine.beliefs import Material, allow_for_face_down, dice_odds, laid_in_all
from dackel_env._engine.view import View
from dackel_env._jit.compiler import compiled
from dackel_env._jit.intrinsics import clear

# How far past the snake the odds reach.
AHEAD = 4

HELD = (MAX_SEATS, ANIMALS)
# The last row counts the cards of each animal.
SAFETY = (MAX_SEATS + 1, ANIMALS)


class Tells(NamedTuple):
    """How much opponents' moves are taken to give away."""

    bluff: float  # how likely a card without a die is to be laid, against one that has a die
    spare: float  # how much likelier each spare die makes the card
    overlook: float  # how likely a card's holder is to overlook each free die for it, and pass


@compiled
def guess_hands(view: View, hand_size: int, held: Array) -> None:
    """The expected cards of each animal that each seat has in hand, or has put back."""
    for seat in range(view.num_players):
        known = 0
        for animal in range(ANIMALS):
            known += max(view.shown[seat, animal], view.laid[seat, animal])
        unknown_in_hand = min(view.cards_left[seat], hand_size) - known
        drawn = unknown_in_hand / max(view.cards_left[seat] - known, 1)
        for animal in range(ANIMALS):
            sure = max(view.shown[seat, animal], view.laid[seat, animal])
            guess = sure + (view.owned[seat, animal] - sure) * drawn
            held[seat, animal] = max(guess - view.laid[seat, animal], 0.0)


@compiled
def reweigh(more_than: Array, taken: int, short: float, first: float, factor: float) -> None:
    """Bayes' rule for a sign that weighs `short` if at most `taken` dice show the animal.

    One more die weighs `first`, and each further one `factor` times as much again.
    """
    above, total, weight = 1.0, 0.0, first
    for count in range(DICE + 1):
        exactly = above - more_than[count]
        above = more_than[count]
        total += exactly * (short if count <= taken else weight)
        more_than[count] = total
        weight *= factor if count > taken else 1.0
        if above <= 0:
            break
    for lower in range(count + 1):
        more_than[lower] = 1 - more_than[lower] / total


@compiled
def read_dice(
    view: View, tells: Tells, material: Material, held: Array, odds: Array, counts: Array
) -> None:
    """The odds of the dice from my recall, and from what opponents laid and kept."""
    dice_odds(view, material, AHEAD, odds)
    if view.phase == JOKERS:
        return
    clear(counts)
    for place in range(MAX_SNAKE):
        animal = view.snake_animal[place] - 1
        if animal < 0:
            break
        if animal + 1 != FACE_DOWN:
            if view.snake_seat[place] > 1:
                reweigh(odds[animal], int(counts[animal]), tells.bluff, 1.0, 1 + tells.spare)
            counts[animal] += 1
    for seat in range(1, view.num_players):
        if view.passed[seat]:
            for animal in range(ANIMALS):
                overlooked = 1 - min(held[seat, animal], 1.0) * (1 - tells.overlook)
                reweigh(odds[animal], laid_in_all(view, animal), 1.0, overlooked, overlooked)
    allow_for_face_down(view, odds)


@compiled
def judge_snake(view: View, odds: Array, safety: Array) -> None:
    """For each seat and animal, the chance that all those cards in the snake have dice."""
    counts = safety[MAX_SEATS]
    clear(counts)
    for seat in range(view.num_players):
        for animal in range(ANIMALS):
            safety[seat, animal] = 1.0
    for place in range(MAX_SNAKE):
        seat, animal = view.snake_seat[place] - 1, view.snake_animal[place] - 1
        if seat < 0 or animal < 0:
            break
        if animal + 1 != FACE_DOWN:
            safety[seat, animal] = odds[animal, min(int(counts[animal]), DICE)]
            counts[animal] += 1


@compiled
def read_table(
    view: View, tells: Tells, material: Material, held: Array, odds: Array, safety: Array
) -> None:
    """Fill the arrays of the shapes HELD, ODDS and SAFETY."""
    guess_hands(view, material.hand_size, held)
    read_dice(view, tells, material, held, odds, safety[MAX_SEATS])
    judge_snake(view, odds, safety)


@compiled
def chance_safe(safety: Array, seat: int) -> float:
    chance = 1.0
    for animal in range(ANIMALS):
        chance *= safety[seat, animal]
    return chance


@compiled
def cards_laid(view: View, seat: int) -> int:
    count = view.hidden[seat] if seat else 0
    for animal in range(ANIMALS):
        count += view.laid[seat, animal]
    return count


@compiled
def demand(view: View, held: Array, animal: int) -> float:
    """The cards of an animal that opponents can still lay."""
    cards = 0.0
    for seat in range(1, view.num_players):
        cards += held[seat, animal] * (not view.passed[seat])
    return cards


@compiled
def still_owned(view: View, animal: int) -> int:
    """The cards of an animal that opponents who are still in own, outside the snake."""
    cards = 0
    for seat in range(1, view.num_players):
        cards += (view.owned[seat, animal] - view.laid[seat, animal]) * (not view.passed[seat])
    return cards


@compiled
def urgency(view: View, odds: Array, held: Array, animal: int) -> float:
    """The chance that a die is free now, but not once the opponents have laid theirs."""
    laid, wanted = laid_in_all(view, animal), min(demand(view, held, animal), AHEAD - 1.0)
    whole = int(wanted)
    fewer, more = odds[animal, min(laid + whole, DICE)], odds[animal, min(laid + whole + 1, DICE)]
    return odds[animal, min(laid, DICE)] - (fewer + (more - fewer) * (wanted - whole))
