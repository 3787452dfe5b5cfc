"""What each seat has been told of the dice, and what it may conclude from that."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dackel_env import Options, beliefs, view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS, DICE_LOOK, JOKERS

from .frames import Frame

_ROUNDING_ERROR = 1e-13


class Minds(NamedTuple):
    dice: Array  # the true count of each animal
    recall: Array  # seats × animals
    beliefs: Array  # seats × animals


def minds_along(
    frames: Sequence[Frame], options: Options, untallied: Collection[int]
) -> Iterator[Minds]:
    """In glimpse mode a seat adds up the glimpses that it has had, unless it is `untallied`."""
    tally = _Tally(options.num_players)
    for frame in frames:
        table = frame.table
        in_box = np.bincount(np.array(table.box, int), minlength=ANIMALS)
        if table.phase < JOKERS:
            seen = frame.observations.copy()
            if options.glimpse:
                tally.add(frame)
                tally.write(seen, [at for at in range(len(seen)) if at not in untallied])
            minds = Minds(in_box, view(seen)["dice_recalled"], beliefs(seen, options))
        else:  # With the lid off, all know which dice are left.
            minds = minds._replace(beliefs=np.broadcast_to(in_box > 0, minds.beliefs.shape) * 1.0)
        yield minds


def rounded_chances(chances: Array) -> Any:
    """As lists with three decimals, in which only a certainty is 0 or 1."""
    is_certain = np.minimum(chances, 1 - chances) < _ROUNDING_ERROR
    return np.where(is_certain, chances.round() + 0.0, chances.round(3).clip(0.001, 0.999)).tolist()


class _Tally:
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
        """Make these seats' observations read as they would in the default mode."""
        seen = view(observations)
        seen["dice_recalled"][seats] = self._recall[seats]
        seen["dice_ticks"][seats], seen["glimpse"][seats] = self._ticks[seats], 0
