"""What a view says about the dice, under the memory model."""

from .._base.arrays import Array
from .._base.terms import (
    ANIMALS,
    DICE,
    DICE_LOOK,
    FOCUS_RATE,
    GLANCE_RATE,
    JOKERS,
    PERCENT,
    SLIP_RATE,
)
from .._jit.compiler import compiled, kernel
from .._jit.intrinsics import clear, record_at
from .view import VIEW, View

# `odds[animal, k]` is the chance that more than k dice show the animal. Its last column is zero.
ODDS = (ANIMALS, DICE + 1)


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
def laid_in_all(view: View, animal: int) -> int:
    count = 0
    for seat in range(view.num_players):
        count += view.laid[seat, animal]
    return count


@compiled
def dice_odds(view: View, frequency: Array, ahead: int, odds: Array) -> None:
    """Fill `odds` as far as `ahead` cards past the snake. All dice are taken to be alike."""
    clear(odds)
    if view.phase == JOKERS:
        for animal in range(ANIMALS):
            for count in range(min(view.settled_dice[animal], DICE)):
                odds[animal, count] = 1.0
        return
    slip = view.memory[0, SLIP_RATE] / PERCENT
    stored, unnoticed, face_down = 0.0, DICE, 0
    for animal in range(ANIMALS):
        odds[animal, DICE] = frequency[animal] * chance_in_recall(view, animal)
        stored += odds[animal, DICE]
        unnoticed -= view.dice_recalled[animal]
    for seat in range(1, view.num_players):
        face_down += view.hidden[seat]
    slipped, tiny = stored * slip / ANIMALS, 1e-12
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
        rightly = (seen * (1 - slip + slip / ANIMALS) + tiny) / stored_as
        for _ in range(recalled):
            add_die(row, depth, rightly)
        missed = (frequency[animal] - seen) / max(1 - stored, tiny)
        for _ in range(unnoticed):
            add_die(row, depth, min(max(missed, 0.0), 1.0))
        others = DICE - unnoticed - recalled
        if others > 0 and slip > 0:
            mistaken = seen * slip / ANIMALS * (weight_of_slips - recalled / stored_as) / others
            # Two of them being this animal matters little, so they count as two larger dice.
            add_die(row, depth, min(mistaken * others / 2, 1.0))
            add_die(row, depth, min(mistaken * others / 2, 1.0))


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
def believe(observations: Array, frequency: Array, odds: Array, chances: Array) -> None:
    for row in range(len(observations)):
        view = record_at(observations[row], VIEW)
        dice_odds(view, frequency, 1, odds)
        allow_for_face_down(view, odds)
        for animal in range(ANIMALS):
            chances[row, animal] = finds_die(view, odds, animal, 0)
