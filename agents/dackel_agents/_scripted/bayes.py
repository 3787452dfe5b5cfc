"""The strongest scripted agent."""

import math

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.terms import (
    ANIMALS,
    EXTRA,
    GLANCE_RATE,
    HAND_LOOK,
    HAND_SIZE,
    HIDE,
    JOKER,
    JOKER_CARD,
    LAYING,
    LOOK,
    MAX_SEATS,
    NOBODY,
    PASS,
    STOP,
)
from dackel_env._engine.beliefs import Material
from dackel_env._engine.view import VIEW, View
from dackel_env._jit.compiler import compiled, kernel
from dackel_env._jit.intrinsics import clear, record_at
from dackel_env._jit.lanes import new_table

from .._core.turns import Turns
from .base import Tally, all_chosen, material_for
from .reading import OpponentModel, Reading, cards_laid, chance_safe, read_table

# These were found by an evolution strategy, in games against `racer` at 2 to 5 seats.

TELLS = OpponentModel(bluff=0.38, spare=0.12, overlook=0.65)

# Values, in cards.
BLOCK = 0.3  # of taking a die that an opponent wanted
FAILURE = -0.5  # of failing: it earns a special card, but shows the hand and keeps its duds
JOKER_VALUE = 2.5
SPREAD = 6.0  # the lead that makes a win about 85% likely
DECISIVE = 4  # what each card of a lead weighs once the game is over

# What counts, beside its chance of a die, when one of the planned cards is picked.
URGENCY = 4.0
IN_HANDS = 0.17  # per card of the animal that opponents are likely to hold
OWNED = 0.14  # per card that they own
SLACK = 0.1  # how much riskier than the planned cards the picked one may be

# The urgency that is worth a special card.
WORTH_AN_EXTRA = 0.14
WORTH_A_HIDE = 0.27


class Bayes:
    """Plans a run of cards by its chance to win, and lays the most contested of them first."""

    def __init__(self) -> None:
        self._tally = Tally()

    def act(self, turns: Turns) -> Array:
        actions = np.empty(len(turns), np.int64)
        observation = self._tally.observation(turns)
        _decide(
            observation,
            turns.action_mask,
            material_for(observation, turns.options),
            np.empty(MAX_SEATS),
            np.empty(ANIMALS, np.int64),
            actions,
        )
        return all_chosen(actions)


@compiled
def _beats(mine: float, theirs: float, bonus: float, goal: int) -> float:
    """The chance to finish ahead of one opponent, from the cards that we both have left."""
    is_over = min(mine, theirs) <= goal
    lead = (theirs - mine) * DECISIVE if is_over else (theirs - mine + bonus) / SPREAD
    return 0.5 + 0.5 * lead / math.sqrt(1 + lead * lead)


@compiled
def _chance_to_win(view: View, safe: Array, discards: int, bonus: float) -> float:
    mine, goal, chance = float(view.cards_left[0] - discards), view.goal, 1.0
    for seat in range(1, view.num_players):
        stuck = float(view.cards_left[seat])
        onward = stuck - cards_laid(view, seat)
        if_safe = _beats(mine, onward, bonus, goal)
        if_failed = _beats(mine, stuck, bonus, goal)
        chance *= if_failed + safe[seat] * (if_safe - if_failed)
    return chance


@compiled
def _safest_card(view: View, reading: Reading, planned: Array) -> tuple[int, float]:
    """The best card that is not yet planned, and its chance if the planned ones have dice."""
    best, best_chance = NOBODY, -1.0
    for animal in range(ANIMALS):
        earlier = planned[animal]
        if earlier < view.hand[animal]:
            chance = reading.first[animal]
            if earlier:
                chance = reading.second[animal] / max(chance, 1e-9)
            if chance > best_chance:
                best, best_chance = animal, chance
    return best, best_chance


@compiled
def _with_card(bare: tuple[float, float, float], chance: float) -> tuple[float, float, float]:
    """The chances of 0, 1 and 2 bare cards, after one more that may find a die."""
    none, one, two = bare
    return none * chance, one * chance + none * (1 - chance), two * chance + one * (1 - chance)


@compiled
def _plan(view: View, reading: Reading, safety: Array, safe: Array, planned: Array) -> int:
    """How many more cards to lay, taking the safest first."""
    clear(planned)
    for seat in range(1, view.num_players):
        safe[seat] = chance_safe(safety, seat)
    bare = 1.0, 0.0, 0.0
    for animal in range(ANIMALS):
        bare = _with_card(bare, safety[0, animal])
    jokers, laid = view.specials[JOKER_CARD], cards_laid(view, 0)
    best, best_value, blocked = 0, -1.0, 0.0
    for count in range(HAND_SIZE + 1):
        none_bare, one_bare, two_bare = bare
        rescued = one_bare * (jokers >= 1) + two_bare * (jokers >= 2)
        value = none_bare * _chance_to_win(view, safe, laid + count, blocked)
        if rescued:
            value += rescued * _chance_to_win(view, safe, laid + count, blocked - JOKER_VALUE)
        failed = 1 - none_bare - rescued
        value += failed * _chance_to_win(view, safe, 0, blocked + FAILURE)
        if value > best_value and count >= view.owed:
            best, best_value = count, value
        animal, chance = _safest_card(view, reading, planned)
        if animal == NOBODY:
            break
        blocked += BLOCK * reading.urgency[animal]
        planned[animal] += 1
        bare = _with_card(bare, chance)
    return best


@compiled
def _lay_or_pass(view: View, mask: Array, reading: Reading, count: int, planned: Array) -> int:
    """The move that begins a plan of `count` cards."""
    clear(planned)
    least = math.inf
    for _ in range(count):
        animal, least = _safest_card(view, reading, planned)
        planned[animal] += 1
    best, best_score, urgent_cards = PASS, -math.inf, 0.0
    for animal in range(ANIMALS):
        chance = reading.first[animal]
        if planned[animal] or (view.hand[animal] and chance >= least - SLACK):
            urgent = reading.urgency[animal]
            urgent_cards += planned[animal] * (urgent > WORTH_AN_EXTRA)
            score = chance + URGENCY * urgent + IN_HANDS * reading.demand[animal]
            score += OWNED * reading.still_owned[animal]
            if score > best_score:
                best, best_score = animal, score
    if mask[EXTRA] and urgent_cards > max(view.owed, 1):
        return EXTRA
    if best != PASS and mask[HIDE + best] and reading.urgency[best] > WORTH_A_HIDE:
        return HIDE + best
    return best


@compiled
def _wants_to_look(view: View) -> bool:
    """Short looks favour whoever guesses best, but they hardly hurt a far better memory."""
    for seat in range(1, view.num_players):
        if view.memory[seat, GLANCE_RATE] >= 2 * view.memory[0, GLANCE_RATE]:
            return True
    noticed = 0
    for animal in range(ANIMALS):
        noticed += (view.hand_recalled if view.phase == HAND_LOOK else view.dice_recalled)[animal]
    return noticed == 0


@kernel
def _decide(
    observations: Array,
    masks: Array,
    material: Material,
    safe: Array,
    planned: Array,
    actions: Array,
) -> None:
    safety = new_table(MAX_SEATS)
    for row in range(len(masks)):
        view, mask = record_at(observations[row], VIEW), masks[row]
        if view.phase == LAYING:
            reading = read_table(view, TELLS, material, safety)
            count = _plan(view, reading, safety, safe, planned)
            action = _lay_or_pass(view, mask, reading, count, planned)
        elif view.phase < LAYING:
            action = LOOK if mask[LOOK] and (_wants_to_look(view) or not mask[STOP]) else STOP
        else:
            laid = cards_laid(view, 0)
            finishes = view.cards_left[0] - laid <= view.goal
            worth_it = laid > view.settled_bare[0] * JOKER_VALUE + FAILURE
            action = JOKER if mask[JOKER] and (finishes or worth_it) else PASS
        actions[row] = action if mask[action] else NOBODY
