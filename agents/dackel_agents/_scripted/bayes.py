"""The strongest scripted agent."""

import math
from typing import NamedTuple

import numpy as np

from dackel_env._engine.beliefs import ODDS, finds_die
from dackel_env._engine.compiler import Array, compiled, kernel, record_at
from dackel_env._engine.terms import (
    ANIMALS,
    EXTRA,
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
from dackel_env._engine.view import VIEW, View
from dackel_env._observation import animal_frequency

from .._turns import Turns
from .base import Tally, all_chosen
from .reading import (
    HELD,
    SAFETY,
    cards_laid,
    chance_safe,
    guess_hands,
    judge_snake,
    read_dice,
    demand,
    still_owned,
    urgency,
)


class Temper(NamedTuple):
    """Found by an evolution strategy, in games against `racer`. Values are in cards."""

    race: float = 1.0  # how much urgency counts against safety when picking a card
    block: float = 0.5  # the value of taking a die that an opponent wanted
    special: float = 0.4  # the value of the special card that a failure earns
    joker: float = 0.8  # the value of a joker in hand
    spread: float = 4.0  # the lead that makes a win about 85% likely
    to_come: float = 1.0  # what an opponent who is still in will lay
    trust: float = 0.3  # how much safer opponents are than they look
    extra: float = 0.3  # the urgency of a second card that is worth an extra
    hide: float = 0.3  # the urgency that is worth a hide
    hand_seen: float = 0.9  # the share of my hand that is enough to end the look
    dice_seen: float = 12.0  # the number of dice that is enough
    wanted: float = 0.1  # how much each card in opponents' hands counts when picking a card
    owned: float = 0.1  # and each card that they own
    slack: float = 0.1  # how much riskier than the planned ones the picked card may be
    hurry: float = 0.0  # how much of its urgency a planned card loses for each turn that it waits


TEMPERS = dict.fromkeys(range(2, 6), Temper())


class Bayes:
    """Plans a run of cards by its chance to win, and lays the most contested of them first."""

    def __init__(self) -> None:
        self._tally = Tally()

    def act(self, turns: Turns) -> Array:
        actions = np.empty(len(turns), np.int64)
        _decide(
            self._tally.observation(turns),
            turns.action_mask,
            animal_frequency(turns.options),
            tuple(TEMPERS.values()),
            np.empty(ODDS),
            np.empty(HELD),
            np.empty(SAFETY),
            actions,
        )
        return all_chosen(actions)


@compiled
def _beats(mine: float, theirs: float, bonus: float, goal: int, spread: float) -> float:
    """The chance to finish ahead of one opponent, from the cards that we both have left."""
    is_over = min(mine, theirs) <= goal
    lead = (theirs - mine) * 4 if is_over else (theirs - mine + bonus) / spread
    return 0.5 + 0.5 * lead / math.sqrt(1 + lead * lead)


@compiled
def _chance_to_win(view: View, safe: Array, temper: Temper, discards: int, bonus: float) -> float:
    mine, goal, chance = float(view.cards_left[0] - discards), view.goal + 0, 1.0
    for seat in range(1, view.num_players):
        stuck = float(view.cards_left[seat])
        onward = stuck - cards_laid(view, seat) - temper.to_come * (not view.passed[seat])
        if_safe = _beats(mine, onward, bonus, goal, temper.spread)
        if_failed = _beats(mine, stuck, bonus, goal, temper.spread)
        chance *= if_failed + safe[seat] * (if_safe - if_failed)
    return chance


@compiled
def _safest_card(view: View, odds: Array, planned: Array) -> tuple[int, float]:
    """The best card that is not yet planned, and its chance if the planned ones have dice."""
    best, best_chance = NOBODY, -1.0
    for animal in range(ANIMALS):
        earlier = int(planned[animal])
        if earlier < view.hand[animal]:
            chance = finds_die(view, odds, animal, earlier)
            if earlier:
                chance /= max(finds_die(view, odds, animal, earlier - 1), 1e-9)
            if chance > best_chance:
                best, best_chance = animal, chance
    return best, best_chance


@compiled
def _plan(view: View, odds: Array, held: Array, safety: Array, temper: Temper) -> int:
    """How many more cards to lay, taking the safest first."""
    safe, planned = held[0], safety[MAX_SEATS]  # Rows that have served their purpose.
    for seat in range(1, view.num_players):
        safe[seat] = 1 - (1 - chance_safe(safety, seat)) * (1 - temper.trust)
    none_bare, one_bare, two_bare = 1.0, 0.0, 0.0
    for animal in range(ANIMALS):
        chance, planned[animal] = safety[0, animal], 0
        two_bare = two_bare * chance + one_bare * (1 - chance)
        one_bare = one_bare * chance + none_bare * (1 - chance)
        none_bare *= chance
    jokers, laid = view.specials[JOKER_CARD], cards_laid(view, 0)
    best, best_value, blocked = 0, -1.0, 0.0
    for count in range(HAND_SIZE + 1):
        rescued = one_bare * (jokers >= 1) + two_bare * (jokers >= 2)
        value = none_bare * _chance_to_win(view, safe, temper, laid + count, blocked)
        if rescued:
            value += rescued * _chance_to_win(view, safe, temper, laid + count, blocked - temper.joker)
        failed = 1 - none_bare - rescued
        value += failed * _chance_to_win(view, safe, temper, 0, blocked + temper.special)
        if value > best_value and count >= view.owed:
            best, best_value = count, value
        animal, chance = _safest_card(view, odds, planned)
        if animal == NOBODY:
            break
        urgent = urgency(view, odds, held, animal)
        blocked += temper.block * urgent
        chance *= 1 - urgent * min(temper.hurry * count, 1.0)
        planned[animal] += 1
        two_bare = two_bare * chance + one_bare * (1 - chance)
        one_bare = one_bare * chance + none_bare * (1 - chance)
        none_bare *= chance
    return best


@compiled
def _lay_or_pass(
    view: View, mask: Array, odds: Array, held: Array, safety: Array, temper: Temper
) -> int:
    count = _plan(view, odds, held, safety, temper)
    planned = safety[MAX_SEATS]
    for animal in range(ANIMALS):
        planned[animal] = 0
    least = 2.0 + temper.slack
    for _ in range(count):
        animal, least = _safest_card(view, odds, planned)
        planned[animal] += 1
    best, best_score, urgent_cards = PASS, -math.inf, 0.0
    for animal in range(ANIMALS):
        chance = finds_die(view, odds, animal, 0)
        if planned[animal] or (view.hand[animal] and chance >= least - temper.slack):
            urgent = urgency(view, odds, held, animal)
            urgent_cards += planned[animal] * (urgent > temper.extra)
            score = chance + temper.race * urgent + temper.wanted * demand(view, held, animal)
            score += temper.owned * still_owned(view, animal)
            if score > best_score:
                best, best_score = animal, score
    if mask[EXTRA] and urgent_cards > max(view.owed, 1):
        return EXTRA
    if best != PASS and mask[HIDE + best] and urgency(view, odds, held, best) > temper.hide:
        return HIDE + best
    return best


@compiled
def _has_seen_enough(view: View, temper: Temper) -> bool:
    """Once I have noticed much, a further tick helps the others more than me."""
    cards, dice = 0, 0
    for animal in range(ANIMALS):
        cards += view.hand_recalled[animal]
        dice += view.dice_recalled[animal]
    if view.phase == HAND_LOOK:
        return cards >= temper.hand_seen * min(view.cards_left[0], HAND_SIZE)  # type: ignore[no-any-return]
    return dice >= temper.dice_seen


@kernel
def _decide(
    observations: Array,
    masks: Array,
    frequency: Array,
    tempers: tuple[Temper, ...],
    odds: Array,
    held: Array,
    safety: Array,
    actions: Array,
) -> None:
    for row in range(len(masks)):
        view, mask = record_at(observations[row], VIEW), masks[row]
        temper = tempers[max(view.num_players - 2, 0)]
        if view.phase == LAYING:
            guess_hands(view, held)
            read_dice(view, frequency, held, odds, safety[MAX_SEATS])
            judge_snake(view, odds, safety)
            action = _lay_or_pass(view, mask, odds, held, safety, temper)
        elif view.phase < LAYING:
            action = STOP if mask[STOP] and (_has_seen_enough(view, temper) or not mask[LOOK]) else LOOK
        else:
            laid = cards_laid(view, 0)
            finishes = view.cards_left[0] - laid <= view.goal
            worth_it = laid > view.settled_bare[0] * temper.joker + temper.special
            action = JOKER if mask[JOKER] and (finishes or worth_it) else PASS
        actions[row] = action if mask[action] else NOBODY
