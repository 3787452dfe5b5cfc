"""`bayes`, the strongest scripted agent."""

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

# An evolution strategy found the constants below, in games against `racer` at 2 to 5 seats.

TELLS = OpponentModel(bluff=0.38, spare=0.12, overlook=0.65)

# These values are measured in cards of lead over an opponent.
BLOCK = 0.3  # Taking a die that an opponent wanted is worth this much.
FAILURE = -0.5  # Failing earns a special card, but shows the hand and keeps its bad cards.
JOKER_VALUE = 2.5  # Spending a joker costs this much.
SPREAD = 6.0  # A lead of this many cards makes a win about 85% likely.
DECISIVE = 4  # Once the game is over, a lead is multiplied by this, so that it all but decides.

# The card to lay first has the best score: its probability of a die, plus these weighted terms.
URGENCY = 4.0  # This weighs the probability that opponents take its die if I wait.
IN_HANDS = 0.17  # This weighs each card of that animal that opponents are expected to hold.
OWNED = 0.14  # This weighs each card of that animal that they still own.
# A card outside the plan may be laid first, if its probability of a die is at most this much lower.
SLACK = 0.1

# A special card is spent on a card whose `Reading.urgency` is above these thresholds.
WORTH_AN_EXTRA = 0.14
WORTH_A_HIDE = 0.27


class Bayes:
    """Plans the run of cards that is likeliest to win, and lays the most contested first."""

    reads_history = has_own_randomness = False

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
    """Estimate the probability to finish ahead of one opponent, from our cards left."""
    is_over = min(mine, theirs) <= goal
    lead = (theirs - mine) * DECISIVE if is_over else (theirs - mine + bonus) / SPREAD
    return 0.5 + 0.5 * lead / math.sqrt(1 + lead * lead)


@compiled
def _chance_to_win(view: View, safe: Array, discards: int, bonus: float) -> float:
    """Estimate my probability to win if I discard that many cards, plus a `bonus` in cards."""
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
    """Return the safest unplanned card, and its probability of a die after the planned ones."""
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
    """Update the probabilities of 0, 1 and 2 bare cards for a card that gets a die by `chance`."""
    none, one, two = bare
    return none * chance, one * chance + none * (1 - chance), two * chance + one * (1 - chance)


@compiled
def _plan(view: View, reading: Reading, safety: Array, safe: Array, planned: Array) -> int:
    """Return how many more cards are best to lay, if the safest are taken first."""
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
    """Return the first move of a plan to lay `count` more cards."""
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
    """Whether to look on: if nothing was noticed yet, or an opponent has a far better memory.

    Short looks favour the better guesser, but they hardly hurt such an opponent.
    """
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
