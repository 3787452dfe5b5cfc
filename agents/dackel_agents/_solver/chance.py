"""What chance does before the first card is laid: the roll, the hands and the recalls."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import COPIES, PERCENT

Counts = tuple[int, ...]


class Hand(NamedTuple):
    """A seat's cards and those of them that it noticed, both counted by animal."""

    cards: Counts
    noticed: Counts


class Private(NamedTuple):
    """What a seat may hold and recall."""

    hands: list[Hand]
    recalls: Array  # recalls × animals
    likelihood: Array  # hands × recalls × rolls: the chance of a hand and a recall, given a roll


class Tallies:
    """All ways to count up to `dice` dice by animal. Rolls and recalls are among them."""

    def __init__(self, animals: int, dice: int) -> None:
        counts = list(_counts(animals, dice))
        places = {count: place for place, count in enumerate(counts)}
        self.counts = np.array(counts, np.int8)
        self.nothing = (self.counts.sum(1) == 0).astype(float)
        self._with_room = np.flatnonzero(self.counts.sum(1) < dice)
        self._with_one_more = [
            np.array([places[tuple(count)] for count in (self.counts[self._with_room] + one)])
            for one in np.eye(animals, dtype=np.int8)
        ]

    def add_die(self, probs: Array, counted_as: Array) -> Array:
        """The chance of each tally after one more die, which need not be counted at all."""
        after: Array = probs * max(round(1 - counted_as.sum(), 14), 0)
        for places, chance in zip(self._with_one_more, counted_as, strict=True):
            after[places] += probs[self._with_room] * chance
        return after


def _counts(animals: int, most: int) -> Iterator[Counts]:
    if not animals:
        yield ()
        return
    for first in range(most + 1):
        yield from ((first, *rest) for rest in _counts(animals - 1, most - first))


def rolls_of(options: Options, tallies: Tallies) -> tuple[Array, Array]:
    """The possible rolls, as rolls × animals, and their probs."""
    probs = tallies.nothing
    for faces in options.dice_faces:
        probs = tallies.add_die(probs, np.bincount(faces, None, options.animals) / len(faces))
    return tallies.counts[probs > 0], probs[probs > 0]


def private_states(
    options: Options, rates: tuple[int, ...], tallies: Tallies, rolls: Array
) -> Private:
    assert options.looks
    hand_rate, focus, glance, slip = (rate / PERCENT for rate in rates)
    hand_ticks, dice_ticks = options.looks
    stored_as = (1 - slip) * np.eye(options.animals) + slip / options.animals

    @functools.cache
    def recalls_by_roll(in_mind: tuple[bool, ...]) -> Array:
        noticed = 1 - (1 - np.where(in_mind, focus, glance)) ** dice_ticks
        return _recalls_by_roll(tallies, rolls, noticed[:, None] * stored_as)

    hands = dict(_hands(options, 1 - (1 - hand_rate) ** hand_ticks))
    likelihood = np.empty((len(hands), len(tallies.counts), len(rolls)))
    for table, (hand, chance) in zip(likelihood, hands.items(), strict=True):
        table[:] = chance * recalls_by_roll(tuple(map(bool, hand.noticed)))
    possible = likelihood.any((0, 2))
    return Private(list(hands), tallies.counts[possible], likelihood.compress(possible, axis=1))


def _hands(options: Options, noticing: float) -> Iterator[tuple[Hand, float]]:
    pile = options.animals * COPIES
    size = min(options.hand_size, pile)
    for cards in itertools.product(range(COPIES + 1), repeat=options.animals):
        if sum(cards) != size:
            continue
        drawn = math.prod(math.comb(COPIES, count) for count in cards) / math.comb(pile, size)
        for noticed in itertools.product(*(range(count + 1) for count in cards)):
            ways = math.prod(map(math.comb, cards, noticed))
            chance = ways * noticing ** sum(noticed) * (1 - noticing) ** (size - sum(noticed))
            if chance:
                yield Hand(cards, noticed), drawn * chance


def _recalls_by_roll(tallies: Tallies, rolls: Array, counted_as: Array) -> Array:
    """Tallies × rolls. `counted_as[a, b]` is the chance that a die with a is stored as b."""
    known: dict[Counts, Array] = {(): tallies.nothing}
    columns = []
    for roll in rolls:
        dice = tuple(np.repeat(np.arange(len(roll)), roll).tolist())
        for last, animal in enumerate(dice):  # Rolls that begin alike share the work.
            if dice[: last + 1] not in known:
                known[dice[: last + 1]] = tallies.add_die(known[dice[:last]], counted_as[animal])
        columns.append(known[dice])
    return np.stack(columns, 1)
