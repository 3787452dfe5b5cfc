"""Estimates from one seat's view: the dice, opponents' hands, and whose cards will get dice.

Both `bayes` and the networks' derived inputs use this. Stored checkpoints depend on its results, so
never change them. Add a new method beside this one.
"""

from typing import NamedTuple

from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS, DICE, FACE_DOWN, JOKERS, MAX_SEATS, MAX_SNAKE
from dackel_env._engine.beliefs import (
    ODDS,
    Material,
    allow_for_face_down,
    dice_odds,
    laid_in_all,
    more_dice_than,
)
from dackel_env._engine.view import View
from dackel_env._jit.compiler import compiled
from dackel_env._jit.intrinsics import clear
from dackel_env._jit.lanes import Lanes, at_least, at_most, lanes, new_table, store, total, where

# The dice's distribution is computed for up to this many cards beyond those in the snake.
AHEAD = 4


class OpponentModel(NamedTuple):
    """The assumptions about opponents by which their moves count as evidence about the dice."""

    bluff: float  # A card without a die is laid this many times as often as one with a die.
    spare: float  # Each spare die makes laying its animal more likely by this fraction.
    overlook: float  # A card's holder misses each free die for it with this probability.


class Reading(NamedTuple):
    """Estimates with one value per animal. Opponents who have passed are not counted."""

    laid: Lanes  # How many cards are in the snake.
    first: Lanes  # The probability that one more card gets a die.
    second: Lanes  # The probability that a second further card gets a die too.
    urgency: Lanes  # The probability that a die is free now, but not after opponents have laid.
    demand: Lanes  # How many cards opponents are expected to hold.
    held_by_next: Lanes  # How many of those the next opponent to move holds.
    still_owned: Lanes  # How many cards opponents own outside the snake.


@compiled
def guess_hand(view: View, seat: int, hand_size: int) -> Lanes:
    """Return how many cards of each animal a seat is expected to hold, or to have put back."""
    laid, cards = lanes(view.laid[seat]), view.cards_left[seat]
    sure = at_least(lanes(view.shown[seat]), laid)
    drawn = (min(cards, hand_size) - total(sure)) / max(cards - total(sure), 1)
    return at_least(sure + (lanes(view.owned[seat]) - sure) * drawn - laid, 0.0)


@compiled
def reweigh(more_than: Array, taken: float, short: float, first: float, factor: float) -> None:
    """Update `more_than`, where entry n is P(more than n dice show the animal), by Bayes' rule.

    The evidence has the likelihood `short` if at most `taken` dice show the animal, and `first` if
    one more does. Each further die multiplies that by `factor`.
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
def read_dice(view: View, tells: OpponentModel, material: Material, odds: Array) -> None:
    """Fill `odds` with the dice's distribution, given my recall and what opponents laid or kept."""
    dice_odds(view, material, AHEAD, odds)
    if view.phase == JOKERS:
        return
    counts = new_table(1)[0]
    clear(counts)
    for place in range(MAX_SNAKE):
        animal = view.snake_animal[place] - 1
        if animal < 0:
            break
        if animal + 1 != FACE_DOWN:
            if view.snake_seat[place] > 1:
                reweigh(odds[:, animal], counts[animal], tells.bluff, 1.0, 1 + tells.spare)
            counts[animal] += 1
    for seat in range(1, view.num_players):
        if view.passed[seat]:
            held, laid = guess_hand(view, seat, material.hand_size), laid_in_all(view)
            overlooked = 1 - at_most(held, 1.0) * (1 - tells.overlook)
            for animal in range(ANIMALS):
                reweigh(odds[:, animal], laid[animal], 1.0, overlooked[animal], overlooked[animal])
    allow_for_face_down(view, odds)


@compiled
def fill_safety(view: View, odds: Array, safety: Array) -> None:
    """Fill `safety[seat, animal]`: the probability that all such cards in the snake get dice."""
    counts = new_table(1)[0]
    clear(counts)
    for seat in range(MAX_SEATS):
        store(safety[seat], lanes(1.0))
    for place in range(MAX_SNAKE):
        seat, animal = view.snake_seat[place] - 1, view.snake_animal[place] - 1
        if seat < 0 or animal < 0:
            break
        if animal + 1 != FACE_DOWN:
            safety[seat, animal] = odds[min(int(counts[animal]), DICE), animal]
            counts[animal] += 1


@compiled
def read_table(view: View, tells: OpponentModel, material: Material, safety: Array) -> Reading:
    """Return the estimates for each animal, and fill the table `safety` as `fill_safety` does."""
    odds = new_table(ODDS)
    read_dice(view, tells, material, odds)
    fill_safety(view, odds, safety)
    demand = held_by_next = still_owned = lanes(0.0)
    is_next = True
    for seat in range(1, view.num_players):
        if not view.passed[seat]:
            demand = demand + guess_hand(view, seat, material.hand_size)
            held_by_next, is_next = demand if is_next else held_by_next, False
            still_owned = still_owned + lanes(view.owned[seat]) - lanes(view.laid[seat])
    laid = laid_in_all(view)
    first, second = more_dice_than(odds, laid), more_dice_than(odds, laid + 1)
    urgency = first - _free_after(odds, laid, at_most(demand, AHEAD - 1))
    return Reading(laid, first, second, urgency, demand, held_by_next, still_owned)


@compiled
def _free_after(odds: Array, laid: Lanes, wanted: Lanes) -> Lanes:
    """Return the probability of a free die after `wanted` more cards, interpolating fractions."""
    whole = lanes(0.0)
    for cards in range(1, AHEAD):
        whole = where(wanted < cards, whole, cards)
    fewer, more = more_dice_than(odds, laid + whole), more_dice_than(odds, laid + whole + 1)
    return fewer + (more - fewer) * (wanted - whole)


@compiled
def chance_safe(safety: Array, seat: int) -> float:
    """Return the probability that all of a seat's cards in the snake get dice."""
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
