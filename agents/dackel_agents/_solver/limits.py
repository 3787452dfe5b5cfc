"""Decides whether a game can be solved exactly, without building any of its tables."""

import functools
import math
from collections.abc import Iterator

from dackel_env import DackelError, Options
from dackel_env._base.terms import CARDS, COPIES, HAND_RATE, PERCENT
from dackel_env._shared import rates_by_seat

MAX_BYTES = 4 * 10**9
# These are the measured bytes at the solver's peak: per information state, per decision and roll,
# per decision, and per entry of a table of likelihoods.
_STATE_BYTES, _ROLL_BYTES, _DECISION_BYTES, _TABLE_BYTES = 100, 40, 2000, 16
# The solver states the rules of one round for itself, and covers these options. It refuses any
# other option that is not at its default, so that a new rule is never solved as if it were absent.
# `specials` and `max_look` have no effect in a game of one round with fixed looks.
_COVERED_OPTIONS = {
    *("num_players", "memory", "looks", "max_look", "glimpse", "goal", "specials", "animals"),
    *("hand_size", "dice", "dice_faces", "max_rounds", "reward", "preset"),
}


def require_exact(options: Options) -> None:
    """Raise an error that gives the reason if the solver cannot handle this game."""
    if reasons := list(_unmet_needs(options)):
        raise DackelError(
            f"exact answers need {'; and '.join(reasons)}. "
            "The presets tiny, small and large are such games"
        )
    states, size = _size(options)
    if size > MAX_BYTES:
        raise DackelError(
            f"this game is too large for exact answers: it has up to {states:,} information "
            f"states, whose tables would take {size / 1e9:,.1f} GB, and the limit is "
            f"{MAX_BYTES / 1e9:.0f} GB. Lower animals, hand_size or dice"
        )


def _unmet_needs(options: Options) -> Iterator[str]:
    cards = options.animals * COPIES
    if options.num_players != 2:
        yield f"two seats, but num_players is {options.num_players}"
    if options.goal < cards and options.max_rounds > 1:
        remedy = f"goal={cards}" if cards < CARDS else f"goal={CARDS - 1} and max_rounds=1"
        yield f"one round ({remedy}), but goal is {options.goal} with {cards} cards a seat"
    elif options.goal < (least := cards - min(options.hand_size, options.dice)):
        yield (
            f"a game that can be won (goal={min(cards, CARDS - 1)}), but goal is {options.goal}, "
            f"and one round leaves a seat at least {least} cards"
        )
    if options.looks is None:
        yield "fixed looks, but looks is not set"
    if options.glimpse:
        yield "a recall that the observation keeps, but glimpse is true"
    for name, field in type(options).model_fields.items():
        if name not in _COVERED_OPTIONS:
            default = field.get_default(call_default_factory=True, validated_data=dict(options))
            if getattr(options, name) != default:
                yield f"{name} at its default, since the solver does not know that option"


def _size(options: Options) -> tuple[int, int]:
    """Return an upper bound on the information states, and the bytes that solving takes."""
    animals, dice = options.animals, options.dice
    hand_size = min(options.hand_size, animals * COPIES)
    recalls, rolls = math.comb(dice + animals, dice), math.comb(dice + animals - 1, dice)
    is_sure = [rates[HAND_RATE] in (0, PERCENT) for rates in rates_by_seat(options)]
    decisions = hands = 0
    for pairs in range(hand_size // 2 + 1):
        singles = hand_size - 2 * pairs
        if pairs + singles > animals:
            continue
        alike = math.comb(animals, pairs) * math.comb(animals - pairs, singles)
        for starts, sure in zip((True, False), is_sure, strict=True):
            count = alike * (1 if sure else 3**pairs * 2**singles)
            hands += count
            for laid in range(hand_size):
                theirs = _snakes_of_other(animals, hand_size, turns=laid + (not starts))
                decisions += count * _orders(pairs, singles, laid) * theirs
    each = recalls * _STATE_BYTES + rolls * _ROLL_BYTES + _DECISION_BYTES
    size = decisions * each + hands * recalls * rolls * _TABLE_BYTES
    # With unequal memories, each start player makes a different game, and both are solved.
    return decisions * recalls, size * len(set(rates_by_seat(options)))


def _snakes_of_other(animals: int, hand_size: int, turns: int) -> int:
    """Count the sequences of cards that the other seat can lay in `turns`, passing or not."""
    return sum(_orders(animals, 0, laid) for laid in range(min(turns, hand_size) + 1))


@functools.cache
def _orders(pairs: int, singles: int, laid: int) -> int:
    """Count the ordered ways to lay `laid` cards from a hand of pairs and single cards."""
    if not laid:
        return 1
    ways = 0
    if pairs:
        ways += pairs * _orders(pairs - 1, singles + 1, laid - 1)
    if singles:
        ways += singles * _orders(pairs, singles - 1, laid - 1)
    return ways
