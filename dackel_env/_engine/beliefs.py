"""What a view says about the dice, under the memory model."""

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

# `odds[k, animal]` is the chance that more than k dice show the animal. Its last row is zero.
ODDS = DICE + 1


class Material(NamedTuple):
    """What is in play. A view does not hold it."""

    animals: int
    hand_size: int
    dice: int
    frequency: Array  # for each animal, the mean chance that a die shows it


@compiled
def noticed_within(view: View, ticks: int) -> Lanes:
    """The chance that I notice a die with each animal in that many ticks."""
    missed_in_focus, missed_at_a_glance = 1.0, 1.0
    for _ in range(ticks):
        missed_in_focus *= 1 - view.memory[0, FOCUS_RATE] / PERCENT
        missed_at_a_glance *= 1 - view.memory[0, GLANCE_RATE] / PERCENT
    return 1 - where(lanes(view.hand_recalled), missed_in_focus, missed_at_a_glance)


@compiled
def chance_in_recall(view: View) -> Lanes:
    """The chance that a die with each animal is counted in `dice_recalled`."""
    ticks = view.dice_ticks
    if not view.glimpse:
        return noticed_within(view, ticks)
    if view.phase == DICE_LOOK and view.my_turn:
        return noticed_within(view, ticks) - noticed_within(view, ticks - 1)
    return lanes(0.0)


@compiled
def add_die(odds: Array, depth: int, chance: Lanes) -> None:
    """Update the first rows of the odds for one more die, which may show each animal."""
    fewer = lanes(1.0)
    for count in range(depth):
        more = lanes(odds[count])
        store(odds[count], more + chance * (fewer - more))
        fewer = more


@compiled
def laid_in_all(view: View) -> Lanes:
    laid = lanes(0.0)
    for seat in range(view.num_players):
        laid += lanes(view.laid[seat])
    return laid


@compiled
def dice_odds(view: View, material: Material, ahead: int, odds: Array) -> None:
    """Fill `odds` as far as `ahead` cards past the snake. All dice are taken to be alike."""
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
        # Slips are rare, so the dice stored as other animals share one mean chance.
        others, weights = noticed - recalled, recalled / stored_as
        mistaken = seen * slip / animals * (total(weights) - weights) / others
        # Two of them being this animal matters little, so they count as two larger dice.
        for _ in range(2):
            add_die(odds, depth, where(others, at_most(mistaken * others / 2, 1.0), 0.0))
    for count in range(ahead, depth):
        store(odds[count], where(depths > count, lanes(odds[count]), 0.0))


@compiled
def allow_for_face_down(view: View, odds: Array) -> None:
    """Lower the odds by the dice that others' face-down cards may take."""
    for seat in range(1, view.num_players):
        for _ in range(view.hidden[seat]):
            laid = lanes(view.laid[seat])
            chance = (lanes(view.owned[seat]) - laid) / max(view.cards_left[seat] - total(laid), 1)
            for count in range(DICE):
                before = lanes(odds[count])
                store(odds[count], before + chance * (lanes(odds[count + 1]) - before))


@compiled
def more_dice_than(odds: Array, cards: Lanes) -> Lanes:
    """The chance that one more card finds a die, after that many of each animal."""
    chances = lanes(odds[0])
    for count in range(DICE):
        chances = where(cards > count, lanes(odds[count + 1]), chances)
    return chances


@kernel
def contradicted_material(observations: Array, material: Material) -> int:
    """The place in `Material` of a figure that some view contradicts, or NOBODY."""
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
    odds = new_table(ODDS)
    for row in range(len(observations)):
        view = record_at(observations[row], VIEW)
        dice_odds(view, material, 1, odds)
        allow_for_face_down(view, odds)
        store(chances[row], more_dice_than(odds, laid_in_all(view)))
