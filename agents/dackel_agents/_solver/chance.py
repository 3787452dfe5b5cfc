"""Computes the probabilities of the roll, the hands and the recalls with which a round begins."""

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
    """All hands and recalls that a seat can have, with their probabilities."""

    hands: list[Hand]
    recalls: Array
    """Each row counts the dice that the seat recalls, by animal."""
    likelihood: Array
    """The probability of each hand and recall given the roll, as hands × recalls × rolls."""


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
        """Return the probability of each tally after one more die.

        `counted_as` is the probability that the die counts as each animal. It may go uncounted.
        """
        after: Array = probs * max(round(1 - counted_as.sum(), 14), 0)
        for places, prob in zip(self._with_one_more, counted_as, strict=True):
            after[places] += probs[self._with_room] * prob
        return after


def _counts(animals: int, most: int) -> Iterator[Counts]:
    if not animals:
        yield ()
        return
    for first in range(most + 1):
        yield from ((first, *rest) for rest in _counts(animals - 1, most - first))


def rolls_of(options: Options, tallies: Tallies) -> tuple[Array, Array]:
    """Return the possible rolls, as rolls × animals, and the probability of each."""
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
    for table, (hand, prob) in zip(likelihood, hands.items(), strict=True):
        table[:] = prob * recalls_by_roll(tuple(map(bool, hand.noticed)))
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
            prob = ways * noticing ** sum(noticed) * (1 - noticing) ** (size - sum(noticed))
            if prob:
                yield Hand(cards, noticed), drawn * prob


def _recalls_by_roll(tallies: Tallies, rolls: Array, counted_as: Array) -> Array:
    """Return the probability of each recall given each roll, as tallies × rolls.

    `counted_as[a, b]` is the probability that a die which shows a is remembered as b.
    """
    known: dict[Counts, Array] = {(): tallies.nothing}
    columns = []
    for roll in rolls:
        dice = tuple(np.repeat(np.arange(len(roll)), roll).tolist())
        for last, animal in enumerate(dice):  # Rolls that begin alike share the work.
            if dice[: last + 1] not in known:
                known[dice[: last + 1]] = tallies.add_die(known[dice[:last]], counted_as[animal])
        columns.append(known[dice])
    return np.stack(columns, 1)
