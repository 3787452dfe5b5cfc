"""The chance nodes of the game tree, each of which decides on one or two cards or dice.

A node gives each item a label, such as the animal that is drawn. Its outcome is one number, whose
digits are these labels. Taking two items at once keeps the tree small, since their order rarely
matters.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from .._base.terms import ANIMALS, PERCENT

UNNOTICED = ANIMALS
AT_ONCE, _LABELS = 2, ANIMALS + 1
OUTCOMES: int = _LABELS**AT_ONCE

Cards = tuple[int, ...]
# A distribution, as pairs of a label or outcome and its probability.
Odds = tuple[tuple[int, float], ...]


class Kind(Enum):
    """What a chance node decides. The values are the verbs that describe its outcomes."""

    START = "starts"
    DRAW = "draws"
    ROLL = "rolls"
    NOTICE_CARDS = "notices"
    NOTICE_DICE = "stores"
    DRAW_SPECIAL = "earns"


class Event(NamedTuple):
    """A chance node. `items` are the animals to notice, the dice to roll, or the cards to draw."""

    kind: Kind
    seat: int
    items: Cards = (0,)

    @property
    def is_ordered(self) -> bool:
        """Whether it matters which item gets which label."""
        return self.kind in (Kind.NOTICE_CARDS, Kind.NOTICE_DICE) and len(set(self.items)) > 1

    def labels(self, outcome: int) -> Cards:
        return divmod(outcome, _LABELS) if len(self.items) == AT_ONCE else (outcome,)


def events(kind: Kind, seat: int, items: Iterable[int]) -> Iterator[Event]:
    """Split these items into chance nodes of at most two items each."""
    items = sorted(items)
    for first in range(0, len(items), AT_ONCE):
        yield Event(kind, seat, tuple(items[first : first + AT_ONCE]))


def outcome_of(labels: Iterable[int], is_ordered: bool) -> int:
    """Encode the labels of a node's items as the digits of one number."""
    outcome = 0
    for label in labels if is_ordered else sorted(labels):
        outcome = outcome * _LABELS + label
    return outcome


@functools.lru_cache(maxsize=4096)
def drawn_from(pile: Cards, count: int) -> Odds:
    """Return the distribution of drawing `count` cards from a pile, without replacement."""
    ways = Counter(outcome_of(cards, False) for cards in itertools.combinations(pile, count))
    return tuple((outcome, ways[outcome] / ways.total()) for outcome in sorted(ways))


@functools.lru_cache(maxsize=4096)
def joint(items: tuple[Odds, ...], is_ordered: bool) -> Odds:
    """Return the distribution of a node's outcomes, if its items are independent."""
    chances: dict[int, float] = {}
    for labelled in itertools.product(*items):
        outcome = outcome_of((label for label, _ in labelled), is_ordered)
        chances[outcome] = chances.get(outcome, 0) + math.prod(chance for _, chance in labelled)
    return tuple(sorted((outcome, chance) for outcome, chance in chances.items() if chance))


@functools.lru_cache(maxsize=4096)
def noticing(animal: int, rate: int, slip: int, animals: int) -> Odds:
    """Return the distribution of the label that an unnoticed card or die gets in one tick."""
    stored = ((label, stored_as(label, animal, slip, animals)) for label in range(animals))
    noticed = ((label, chance * rate / PERCENT) for label, chance in stored)
    return (*noticed, (UNNOTICED, 1 - rate / PERCENT))


def stored_as(label: int, animal: int, slip: int, animals: int) -> float:
    """Return the probability that a noticed die of `animal` is remembered as `label`."""
    return (slip / animals + (PERCENT - slip) * (label == animal)) / PERCENT


def without(cards: Cards, gone: Iterable[int]) -> Cards:
    """Return the cards with one copy of each card in `gone` removed."""
    rest = list(cards)
    for card in gone:
        rest.remove(card)
    return tuple(rest)


def tally(items: Iterable[int], kinds: int = ANIMALS) -> Sequence[int]:
    """Count how many of the items there are of each kind."""
    counts = [0] * kinds
    for item in items:
        counts[item] += 1
    return counts
