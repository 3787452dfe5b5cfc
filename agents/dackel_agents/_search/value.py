"""The value of a table between two rounds: each seat's expected share of the win.

It is a softmax over the seats. A seat's logit is linear in its features, with weights that change
with the stage of the game. `value_fit.py` fits these weights.
"""

import functools
from typing import NamedTuple

import numpy as np

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS, COPIES, EXTRA_CARD, HIDE_CARD, JOKER_CARD
from dackel_env._jit.vectors import LINEAR
from dackel_env._shared import rates_by_seat, records_of

from .._neural.compiled import dense, packed

# A logit is piecewise linear in the cards that its seat must still discard, and in those of the
# seat that leads. It may bend at these counts.
_OWN_BENDS = np.array([2, 3, 5, 7, 9, 12], np.float32)
_LEADERS_BENDS = np.array([1, 3, 6, 10, 18], np.float32)


class Features(NamedTuple):
    """What the value reads of some tables."""

    seats: Array
    """Tables × seats × features."""
    stage: Array
    """Tables × 5: a constant, and four ramps that say how far the leader still has to go."""


def expected_shares(weights: Array, features: Features) -> Array:
    """Apply `weights`, which are features × 5, and return each seat's share: tables × seats."""
    tables, seats, size = features.seats.shape
    # Unlike numpy's matrix product, `dense` gives a row the same result in any batch.
    by_stage = dense(packed(weights.T, None), features.seats.reshape(-1, size), LINEAR)
    logits = np.zeros((tables, seats))
    for column, stage in zip(by_stage.T, features.stage.T, strict=True):
        logits += column.reshape(tables, seats) * stage[:, None]
    odds = np.exp(logits - logits.max(1, keepdims=True))
    shares: Array = odds / odds.sum(1, keepdims=True)
    return shares


def features_of(ends: Array, options: Options, me: Array | None) -> Features:
    """Describe games that `finish_round` has stopped.

    `me` is each game's seat that has another agent than the rest, or None if all have the same.
    """
    records, seats = records_of(ends), options.num_players
    to_go = records["cards_left"][:, :seats].astype(np.float32) - options.goal
    columns = [
        to_go / 2,
        *(np.maximum(bend - to_go, 0) / 4 for bend in _OWN_BENDS),
        *_special_cards(records, seats),
        *_animal_cards(records, options),
        *_places_from(records["start_seat"], seats),
        *_memories(records, options),
    ]
    if me is not None:
        columns += _places_from(me, seats)
    ramps = (to_go.min(1, keepdims=True) - _LEADERS_BENDS[:-1]) / np.diff(_LEADERS_BENDS)
    stage = np.concatenate([np.ones((len(ends), 1), np.float32), ramps.clip(0, 1)], 1)
    return Features(np.stack(columns, 2, dtype=np.float32), stage)


# Each function below returns a list of features, of which each is games × seats.


def _special_cards(records: Array, seats: int) -> list[Array]:
    """A seat's first card of a kind may be worth more than its others."""
    counts = [records["specials"][:, :seats, kind] for kind in (HIDE_CARD, EXTRA_CARD, JOKER_CARD)]
    return [*counts, *(count > 0 for count in counts)]


def _animal_cards(records: Array, options: Options) -> list[Array]:
    """A pair needs two dice, and an animal is contested if other seats own it too."""
    # With the animals on the first axis, sums over them are fast.
    owned, kept, shown = (
        np.ascontiguousarray(records[name][:, : options.num_players].transpose(2, 1, 0))
        for name in ("owned", "hand", "shown")
    )
    owned_by_others = owned.sum(1, np.int8, keepdims=True) - owned
    kept_by_others = kept.sum(1, np.int8, keepdims=True) - kept
    others = options.num_players - 1

    def total(by_animal: Array) -> Array:
        sums: Array = by_animal.sum(0, np.float32).T
        return sums

    return [
        total(owned == COPIES) / 2,
        total(kept == COPIES) / 2,
        total(kept) / 4,
        total(shown) / 4,
        total((owned > 0) * owned_by_others) / (4 * others),
        total((owned == COPIES) * owned_by_others) / (4 * others),
        total((kept > 0) * kept_by_others) / (4 * others),
        total((owned > 0) & (owned_by_others == 0)) / 2,
        total(owned * _probability_of_no_die(options)[:, None, None]),
    ]


def _places_from(first: Array, seats: int) -> list[Array]:
    """Mark the seat `first`, then its left neighbour, and so on around the table."""
    places = (np.arange(seats) - first[:, None]) % seats
    return [places == place for place in range(seats)]


def _memories(records: Array, options: Options) -> list[Array]:
    """Mark which seat of `options` each seat is, if their memories differ.

    A world counts the seats from the one that decides, so its memories may be rotated.
    """
    seats, rates = options.num_players, np.array(rates_by_seat(options), np.int8)
    rotations = [np.roll(rates, first, 0) for first in range(seats)]
    if np.array_equal(rotations[1], rates):
        return []
    # The nearest rotation is taken, since a review changes a person's rates a little.
    distances = [np.abs(records["memory"][:, :seats] - each).sum((1, 2)) for each in rotations]
    # Memories may repeat around the table, and then the seats that cannot be told apart are one.
    period = seats // sum(np.array_equal(each, rates) for each in rotations)
    places = (np.arange(seats) - np.argmin(distances, 0)[:, None]) % period
    return [places == place for place in range(period)]


@functools.lru_cache(maxsize=64)
def _probability_of_no_die(options: Options) -> Array:
    """Return for each animal the probability that a roll does not show it at all."""
    faces = [np.bincount(die, minlength=ANIMALS) / len(die) for die in options.dice_faces]
    probabilities: Array = np.prod(1 - np.array(faces), 0).astype(np.float32)
    return probabilities
