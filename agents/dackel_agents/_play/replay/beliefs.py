"""Each seat's recall of the dice, and the beliefs that follow from it, at each step of a replay."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dackel_env import Options, beliefs, view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS, DICE_LOOK, JOKERS

from .frames import Frame

_ROUNDING_ERROR = 1e-13


class Beliefs(NamedTuple):
    """The true number of dice for each animal, beside what the seats make of them.

    `recall` counts the dice that each seat remembers, and `beliefs` is its probability that one
    more card finds a die. Both are seats × animals.
    """

    dice: Array
    recall: Array
    beliefs: Array


def beliefs_along(
    frames: Sequence[Frame], options: Options, without_tally: Collection[int]
) -> Iterator[Beliefs]:
    """Yield the beliefs at each frame.

    In glimpse mode, each seat adds up its glimpses, except for the seats in `without_tally`.
    """
    tally = _Tally(options.num_players)
    for frame in frames:
        table = frame.table
        in_box = np.bincount(np.array(table.box, int), minlength=ANIMALS)
        if table.phase < JOKERS:
            seen = frame.observations.copy()
            if options.glimpse:
                tally.add(frame)
                tally.write(seen, [at for at in range(len(seen)) if at not in without_tally])
            known = Beliefs(in_box, view(seen)["dice_recalled"], beliefs(seen, options))
        else:  # With the lid off, every seat knows which dice are left.
            known = known._replace(beliefs=np.broadcast_to(in_box > 0, known.beliefs.shape) * 1.0)
        yield known


def rounded_probabilities(exact: Array) -> Any:
    """Round probabilities to lists with three decimals, so that only a certainty becomes 0 or 1."""
    is_certain = np.minimum(exact, 1 - exact) < _ROUNDING_ERROR
    return np.where(is_certain, exact.round() + 0.0, exact.round(3).clip(0.001, 0.999)).tolist()


class _Tally:
    """Adds up each seat's glimpses within a round."""

    def __init__(self, seats: int) -> None:
        self._round = 0
        self._recall, self._ticks = np.zeros((seats, ANIMALS), np.int8), np.zeros(seats, np.int8)

    def add(self, frame: Frame) -> None:
        if frame.round != self._round:
            self._round, self._recall[:], self._ticks[:] = frame.round, 0, 0
        if frame.table.phase == DICE_LOOK:
            self._recall += view(frame.observations)["dice_recalled"]
            self._ticks[frame.table.turn] += 1

    def write(self, observations: Array, seats: list[int]) -> None:
        """Put the sums into these seats' observations, as if the game were not in glimpse mode."""
        seen = view(observations)
        seen["dice_recalled"][seats] = self._recall[seats]
        seen["dice_ticks"][seats], seen["glimpse"][seats] = self._ticks[seats], 0
