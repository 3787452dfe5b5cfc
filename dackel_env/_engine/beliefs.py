"""Infers from one seat's view how likely each animal is to have dice left."""

from typing import NamedTuple

from .._base.arrays import Array
from .._base.terms import (
    ANIMALS,
    DICE,
    DICE_LOOK,
    FOCUS_RATE,
    GLANCE_RATE,
    JOKERS,
    LAYING,
    NOBODY,
    PERCENT,
    SLIP_RATE,
)
from .._jit.compiler import compiled, kernel
from .._jit.intrinsics import clear, record_at
from .._jit.lanes import (
    Lanes,
    at_least,
    at_most,
    lanes,
    largest,
    new_table,
    store,
    total,
    where,
)
from .view import VIEW, View

# A table `odds` has this many rows. `odds[k, animal]` is the probability that more than k dice
# show the animal, so the last row is zero.
ODDS = DICE + 1


class Material(NamedTuple):
    """The animals, cards and dice that are in play. An observation does not include them."""

    animals: int
    hand_size: int
    dice: int
    frequency: Array  # For each animal, this is the mean probability that a die shows it.


@compiled
def noticed_within(view: View, ticks: int) -> Lanes:
    """Return, by animal, the probability that the observer notices such a die within `ticks`."""
    missed_in_focus, missed_at_a_glance = 1.0, 1.0
    for _ in range(ticks):
        missed_in_focus *= 1 - view.memory[0, FOCUS_RATE] / PERCENT
        missed_at_a_glance *= 1 - view.memory[0, GLANCE_RATE] / PERCENT
    return 1 - where(lanes(view.hand_recalled), missed_in_focus, missed_at_a_glance)


@compiled
def chance_in_recall(view: View) -> Lanes:
    """Return, by animal, the probability that a die which shows it counts in `dice_recalled`."""
    ticks = view.dice_ticks
    if not view.glimpse:
        return noticed_within(view, ticks)
    if view.phase == DICE_LOOK and view.my_turn:
        return noticed_within(view, ticks) - noticed_within(view, ticks - 1)
    return lanes(0.0)


@compiled
def add_die(odds: Array, depth: int, chance: Lanes) -> None:
    """Update the first `depth` rows of `odds` for one more die.

    `chance` gives, by animal, the probability that this die shows it.
    """
    fewer = lanes(1.0)
    for count in range(depth):
        more = lanes(odds[count])
        store(odds[count], more + chance * (fewer - more))
        fewer = more


@compiled
def laid_in_all(view: View) -> Lanes:
    """Return, by animal, how many cards the observer knows to be in the snake."""
    laid = lanes(0.0)
    for seat in range(view.num_players):
        laid += lanes(view.laid[seat])
    return laid


@compiled
def dice_odds(view: View, material: Material, ahead: int, odds: Array) -> None:
    """Fill `odds` for as many dice as the snake and `ahead` further cards could need.

    As an approximation, all dice are taken to have the same faces.
    """
    clear(odds)
    if view.phase == JOKERS:
        for count in range(DICE):
            store(odds[count], lanes(view.settled_dice) > count)
        return
    slip, animals = view.memory[0, SLIP_RATE] / PERCENT, material.animals
    frequency, recalled = lanes(material.frequency), lanes(view.dice_recalled)
    seen, noticed = frequency * chance_in_recall(view), total(recalled)
    stored, tiny, face_down = total(seen), 1e-12, 0
    for seat in range(1, view.num_players):
        face_down += view.hidden[seat]
    depths = at_most(laid_in_all(view) + face_down + ahead, DICE)
    depth = int(largest(depths))

    stored_as = seen * (1 - slip) + stored * slip / animals + tiny
    rightly = (seen * (1 - slip + slip / animals) + tiny) / stored_as
    for die in range(int(largest(recalled))):
        add_die(odds, depth, where(recalled > die, rightly, 0.0))
    missed = at_most(at_least((frequency - seen) / max(1 - stored, tiny), 0.0), 1.0)
    for _ in range(material.dice - int(noticed)):
        add_die(odds, depth, missed)
    if slip > 0:
        # A die that is recalled as another animal may really show this one. Slips are rare, so all
        # such dice get one mean probability.
        others, weights = noticed - recalled, recalled / stored_as
        mistaken = seen * slip / animals * (total(weights) - weights) / others
        # More than two such mistakes hardly occur, so two dice stand in for all of these.
        for _ in range(2):
            add_die(odds, depth, where(others, at_most(mistaken * others / 2, 1.0), 0.0))
    for count in range(ahead, depth):
        store(odds[count], where(depths > count, lanes(odds[count]), 0.0))


@compiled
def allow_for_face_down(view: View, odds: Array) -> None:
    """Lower `odds` to allow for the dice that other seats' face-down cards may take."""
    for seat in range(1, view.num_players):
        for _ in range(view.hidden[seat]):
            laid = lanes(view.laid[seat])
            chance = (lanes(view.owned[seat]) - laid) / max(view.cards_left[seat] - total(laid), 1)
            for count in range(DICE):
                before = lanes(odds[count])
                store(odds[count], before + chance * (lanes(odds[count + 1]) - before))


@compiled
def more_dice_than(odds: Array, cards: Lanes) -> Lanes:
    """Return, by animal, the probability that more dice show it than `cards` says."""
    chances = lanes(odds[0])
    for count in range(DICE):
        chances = where(cards > count, lanes(odds[count + 1]), chances)
    return chances


@kernel
def contradicted_material(observations: Array, material: Material) -> int:
    """Return the index of a field of `Material` that some observation contradicts, or NOBODY."""
    of_animals, of_hand_size, of_dice = 0, 1, 2
    for row in range(len(observations)):
        view = record_at(observations[row], VIEW)
        hand, recalled, settled, animals = 0, 0, 0, 0
        for animal in range(ANIMALS):
            hand += view.hand[animal] + view.laid[0, animal]
            recalled += view.dice_recalled[animal]
            settled += view.settled_dice[animal]
            if view.owned[0, animal] or view.dice_recalled[animal] or view.settled_dice[animal]:
                animals = animal + 1
        owns_all = view.num_players > 0 and not settled
        if animals > material.animals or (owns_all and animals < material.animals):
            return of_animals
        sees_hand = view.phase == LAYING and not view.passed[0]
        if sees_hand and hand != min(view.cards_left[0], material.hand_size):
            return of_hand_size
        if recalled > material.dice or (settled and settled != material.dice):
            return of_dice
    return NOBODY


@kernel
def write_beliefs(observations: Array, material: Material, chances: Array) -> None:
    """Write, for each observation and animal, the probability that one more card finds a die."""
    odds = new_table(ODDS)
    for row in range(len(observations)):
        view = record_at(observations[row], VIEW)
        dice_odds(view, material, 1, odds)
        allow_for_face_down(view, odds)
        store(chances[row], more_dice_than(odds, laid_in_all(view)))
