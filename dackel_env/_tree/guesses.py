"""Samples the piles and dice that a seat has not seen, so that they fit its notes.

Others' moves count only for what they prove: a card that was laid must have been in the hand.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple, TypeVar

from .._base.terms import (
    ANIMALS,
    COPIES,
    EXTRA,
    EXTRA_CARD,
    HIDE,
    HIDE_CARD,
    JOKER,
    JOKER_CARD,
    PASS,
    PERCENT,
)
from .._options import Options, rates_by_seat
from .chance import UNNOTICED, stored_as
from .notes import HIDDEN, UNKNOWN, Notes

Item = TypeVar("Item")


class Need(NamedTuple):
    """A constraint on a pile: at least `least` cards of this `kind` lie at these `places`."""

    places: Sequence[int]
    kind: int
    least: int


class Stored(NamedTuple):
    """How I saw one die: I stored it as `label` in a tick later than `after`, up to `until`.

    If the label is UNNOTICED, I had not noticed it by the tick `until`.
    """

    after: int
    until: int
    label: int


class Guesser:
    """Samples hidden cards and dice, given `rounds`, the notes of seat `me` for each round.

    Each Markov chain takes `swaps` steps per item. More steps give a more exact distribution.
    """

    def __init__(
        self, options: Options, me: int, rounds: Sequence[Notes], rng: Random, swaps: int
    ) -> None:
        self._options, self._me, self._rounds = options, me, rounds
        self._rng, self._swaps = rng, swaps

    def pile(self, seat: int) -> list[int]:
        """Sample the order of a seat's pile at the start of the game, top card first."""
        cards = [*range(self._options.animals)] * COPIES
        needs: dict[tuple[int, int], Need] = {}
        gone: Counter[int] = Counter()
        for notes in self._rounds:
            drawn = range(min(gone.total() + self._options.hand_size, len(cards)))
            laid = Counter(a % ANIMALS for who, a in notes.moves if who == seat and a < PASS)
            noticed = Counter(notes.looks[-1].noticed if notes.looks and seat == self._me else ())
            held = Counter(notes.hand) | noticed if seat == self._me else laid
            for animal, count in (gone + held).items():
                needs.setdefault((animal, count), Need(drawn, animal, count))
            if notes is not self._rounds[-1] and seat not in notes.failed:
                gone += laid

        def weights(pile: list[int]) -> Iterator[float]:
            yield from _meets(pile, needs.values())
            if not notes.hand:  # I am likelier to have noticed an animal that I hold twice.
                for animal, count in noticed.items():
                    in_hand = pile[: len(drawn)].count(animal) - gone[animal]
                    yield math.comb(max(in_hand, count), count)

        return self._shuffled(cards, weights)

    def special_pile(self) -> list[int]:
        """Sample the order of the special cards at the start of the game, top card first."""
        cards = [kind for kind, count in enumerate(self._options.specials) for _ in range(count)]
        needs, taken = [], 0
        secret: list[list[int]] = [[] for _ in range(self._options.num_players)]
        # For each seat and kind, this counts cards that were played but not seen to be drawn.
        unexplained: Counter[tuple[int, int]] = Counter()
        for notes in self._rounds:
            for seat, kind in _specials_spent(notes):
                unexplained[seat, kind] += 1
                needs.append(Need(tuple(secret[seat]), kind, unexplained[seat, kind]))
            for seat, kind in notes.specials:
                if kind == UNKNOWN:
                    secret[seat].append(taken)
                else:
                    unexplained[seat, kind] -= 1
                    needs.append(Need((taken,), kind, int(taken < len(cards))))
                taken += 1
        binding = {need for need in needs if need.least > 0}
        return self._shuffled(cards, lambda pile: _meets(pile, binding))

    def dice(self, notes: Notes) -> list[tuple[int, Stored]]:
        """Sample for each die of a round the animal that it showed, and how I saw it."""
        _, focus, glance, slip = rates_by_seat(self._options)[self._me]
        animals, faces = self._options.animals, self._options.dice_faces
        fates = _fates(notes, len(faces))

        def chance(stored: Stored, animal: int) -> float:
            in_mind = notes.looks and animal in notes.looks[-1].noticed
            missed = 1 - (focus if in_mind else glance) / PERCENT
            if stored.label == UNNOTICED:
                return missed**stored.until
            noticed = missed**stored.after - missed**stored.until
            return noticed * stored_as(stored.label, animal, slip, animals)

        odds = {fate: [chance(fate, animal) for animal in range(animals)] for fate in set(fates)}
        if notes.dice:
            roll = self._shuffled(notes.dice, lambda order: map(tuple.count, faces, order))
            faces = tuple((animal,) for animal in roll)
        by_die = [{fate: sum(odds[fate][a] for a in die) for fate in odds} for die in faces]
        fates = self._shuffled(fates, lambda order: map(dict.__getitem__, by_die, order))
        return [
            (self._rng.choices(die, [odds[fate][animal] for animal in die])[0], fate)
            for die, fate in zip(faces, fates, strict=True)
        ]

    def _shuffled(
        self, items: Sequence[Item], weights: Callable[[list[Item]], Iterable[float]]
    ) -> list[Item]:
        """Sample an order in proportion to the product of its weights, by Metropolis swaps.

        Steps count only once the chain has reached an order with no weight of zero.
        """

        def score() -> tuple[int, float]:
            factors = list(weights(order))
            return factors.count(0), math.prod(filter(None, factors))

        order, rng = self._rng.sample(items, len(items)), self._rng
        (zeros, weight), to_go = score(), self._swaps * len(order)
        while zeros or to_go:
            if not zeros:
                to_go -= 1
            one, other = int(rng.random() * len(order)), int(rng.random() * len(order))
            if order[one] == order[other]:
                continue
            order[one], order[other] = order[other], order[one]
            new_zeros, new_weight = score()
            if new_zeros <= zeros and (zeros or rng.random() * weight < new_weight):
                zeros, weight = new_zeros, new_weight
            else:
                order[one], order[other] = order[other], order[one]
        return order


def _meets(pile: list[int], needs: Iterable[Need]) -> Iterator[float]:
    """Yield a weight of zero for each card that the pile lacks to meet the constraints."""
    for places, kind, least in needs:
        yield from [0] * (least - [pile[place] for place in places].count(kind))


def _specials_spent(notes: Notes) -> Iterator[tuple[int, int]]:
    """Yield the seat and kind of each special card that was played in the round."""
    unused: Counter[int] = Counter(notes.dice)
    bare: Counter[int] = Counter()
    for seat, action in notes.moves:
        if action < PASS:
            unused[action % ANIMALS] -= 1
            bare[seat] += unused[action % ANIMALS] < 0
        if HIDE <= action < PASS or action == HIDDEN:
            yield seat, HIDE_CARD
        elif action == EXTRA:
            yield seat, EXTRA_CARD
        elif action == JOKER:
            yield from [(seat, JOKER_CARD)] * bare[seat]


def _fates(notes: Notes, dice: int) -> list[Stored]:
    """Work out from my notes when I stored each die of the round, and as which animal."""
    fates: list[Stored] = []
    tick = 0
    for look in notes.looks:
        new = Counter(look.recall) - Counter(fate.label for fate in fates)
        fates += [Stored(tick, look.dice_ticks, label) for label in new.elements()]
        tick = look.dice_ticks
    return fates + [Stored(tick, tick, UNNOTICED)] * (dice - len(fates))
