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
from .view import VIEW, View

# `odds[animal, k]` is the chance that more than k dice show the animal. Its last column is zero.
ODDS = (ANIMALS, DICE + 1)
_USUAL_DEPTH = 6


class Material(NamedTuple):
    """What is in play. A view does not hold it."""

    animals: int
    hand_size: int
    dice: int
    frequency: Array  # for each animal, the mean chance that a die shows it


@compiled
def noticed_within(view: View, animal: int, ticks: int) -> float:
    """The chance that I notice a die with this animal in that many ticks."""
    rate = view.memory[0, FOCUS_RATE if view.hand_recalled[animal] else GLANCE_RATE]
    missed = 1.0
    for _ in range(ticks):
        missed *= 1 - rate / PERCENT
    return 1 - missed


@compiled
def chance_in_recall(view: View, animal: int) -> float:
    """The chance that a die with this animal is counted in `dice_recalled`."""
    ticks = view.dice_ticks
    if not view.glimpse:
        return noticed_within(view, animal, ticks)
    if view.phase == DICE_LOOK and view.my_turn:
        return noticed_within(view, animal, ticks) - noticed_within(view, animal, ticks - 1)
    return 0.0


@compiled
def add_die(more_than: Array, depth: int, chance: float) -> None:
    """Update the odds of a count for one more item that may add to it."""
    for count in range(depth - 1, 0, -1):
        more_than[count] += chance * (more_than[count - 1] - more_than[count])
    more_than[0] += chance * (1 - more_than[0])


@compiled
def add_dice(more_than: Array, depth: int, dice: int, chance: float) -> None:
    """The same for several. A fixed depth keeps the odds in registers, and changes no digit."""
    if depth > _USUAL_DEPTH:
        for _ in range(dice):
            add_die(more_than, depth, chance)
        return
    for _ in range(dice):
        add_die(more_than, _USUAL_DEPTH, chance)
    for count in range(_USUAL_DEPTH):
        more_than[count] = more_than[count] if count < max(depth, 1) else 0.0


@compiled
def laid_in_all(view: View, animal: int) -> int:
    count = 0
    for seat in range(view.num_players):
        count += view.laid[seat, animal]
    return count


@compiled
def dice_odds(view: View, material: Material, ahead: int, odds: Array) -> None:
    """Fill `odds` as far as `ahead` cards past the snake. All dice are taken to be alike."""
    clear(odds)
    if view.phase == JOKERS:
        for animal in range(ANIMALS):
            for count in range(min(view.settled_dice[animal], DICE)):
                odds[animal, count] = 1.0
        return
    slip, animals = view.memory[0, SLIP_RATE] / PERCENT, material.animals
    stored, unnoticed, face_down = 0.0, material.dice, 0
    for animal in range(ANIMALS):
        odds[animal, DICE] = material.frequency[animal] * chance_in_recall(view, animal)
        stored += odds[animal, DICE]
        unnoticed -= view.dice_recalled[animal]
    for seat in range(1, view.num_players):
        face_down += view.hidden[seat]
    slipped, tiny = stored * slip / animals, 1e-12
    # Slips are rare, so the dice stored as other animals share one mean chance.
    weight_of_slips = 0.0
    for animal in range(ANIMALS):
        stored_as = odds[animal, DICE] * (1 - slip) + slipped + tiny
        weight_of_slips += view.dice_recalled[animal] / stored_as
    for animal in range(ANIMALS):
        row = odds[animal]
        seen, recalled = row[DICE], view.dice_recalled[animal]
        row[DICE] = 0.0
        depth = min(laid_in_all(view, animal) + face_down + ahead, DICE)
        stored_as = seen * (1 - slip) + slipped + tiny
        rightly = (seen * (1 - slip + slip / animals) + tiny) / stored_as
        add_dice(row, depth, recalled, rightly)
        missed = (material.frequency[animal] - seen) / max(1 - stored, tiny)
        add_dice(row, depth, unnoticed, min(max(missed, 0.0), 1.0))
        others = material.dice - unnoticed - recalled
        if others > 0 and slip > 0:
            mistaken = seen * slip / animals * (weight_of_slips - recalled / stored_as) / others
            # Two of them being this animal matters little, so they count as two larger dice.
            add_dice(row, depth, 2, min(mistaken * others / 2, 1.0))


@compiled
def allow_for_face_down(view: View, odds: Array) -> None:
    """Lower the odds by the dice that others' face-down cards may take."""
    for seat in range(1, view.num_players):
        if not view.hidden[seat]:
            continue
        unseen = view.cards_left[seat]
        for animal in range(ANIMALS):
            unseen -= view.laid[seat, animal]
        for animal in range(ANIMALS):
            chance = (view.owned[seat, animal] - view.laid[seat, animal]) / max(unseen, 1)
            for _ in range(view.hidden[seat]):
                for count in range(DICE):
                    odds[animal, count] += chance * (odds[animal, count + 1] - odds[animal, count])


@compiled
def finds_die(view: View, odds: Array, animal: int, earlier: int) -> float:
    """The chance that one more card finds a die, after `earlier` more of the same animal."""
    return odds[animal, min(laid_in_all(view, animal) + earlier, DICE)]


@kernel
def other_material(observations: Array, material: Material) -> int:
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
def believe(observations: Array, material: Material, odds: Array, chances: Array) -> None:
    for row in range(len(observations)):
        view = record_at(observations[row], VIEW)
        dice_odds(view, material, 1, odds)
        allow_for_face_down(view, odds)
        for animal in range(ANIMALS):
            chances[row, animal] = finds_die(view, odds, animal, 0)
