"""An agent that is one of several, drawn anew for each game."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.checks import action_array

from .turns import Agent, Turns, is_loose_list, with_room_for


class Mixture:
    """An agent that draws one of its members at the start of each game, to play all of it."""

    has_memory = True

    def __init__(self, members: Sequence[Agent], weights: Sequence[float]) -> None:
        if min(weights, default=0) < 0 or not 0 < (total := sum(weights)) < math.inf:
            raise DackelError("a mixture needs weights of 0 or more, and at least one above 0")
        pairs = zip(members, weights, strict=True)
        self.weighted_members = [(member, weight / total) for member, weight in pairs if weight]
        self._bounds = np.cumsum([0, *(share for _, share in self.weighted_members)])
        # Each slot holds the number of the member that plays it, from 1, or 0 before the draw.
        self._drawn = np.zeros(0, np.int64)
        self.source: Any = None
        """The spec or function from which `load` can make a fresh copy of this mixture, if any."""

    def act(self, turns: Turns) -> Any:
        self._drawn = with_room_for(turns.slot, self._drawn)
        uniform = turns.uniform.copy()
        is_new = turns.first | (self._drawn[turns.slot] == 0)
        self._drawn[turns.slot[is_new]], uniform[is_new] = self._draw(uniform[is_new])
        drawn, actions = self._drawn[turns.slot], np.empty(len(turns), np.int64)
        for number in np.unique(drawn):
            rows = np.flatnonzero(drawn == number)
            theirs = turns.take(rows)
            theirs.uniform = uniform[rows]
            member, _ = self.weighted_members[number - 1]
            answer = member.act(theirs)
            if is_loose_list(answer) and not _is_plain(answer) and len(answer) == len(rows):
                # The table decides what an entry such as None means, as it does for a lone agent.
                actions = actions.astype(object)
                actions[rows] = np.fromiter(answer, object)
            else:
                actions[rows] = action_array(answer, len(rows))
        return actions.tolist() if actions.dtype == object else actions

    def _draw(self, uniform: Array) -> tuple[Array, Array]:
        """Draw a member for each random number, and rescale the number for that member to use."""
        drawn = self._bounds[:-1].searchsorted(uniform, "right")
        low, high = self._bounds[drawn - 1], self._bounds[drawn]
        return drawn, np.minimum((uniform - low) / (high - low), np.nextafter(1, 0))

    def use_threads(self, threads: int) -> None:
        for member, _ in self.weighted_members:
            getattr(member, "use_threads", lambda _: None)(threads)


def _is_plain(answer: Any) -> bool:
    return all(isinstance(each, int | np.integer) and not isinstance(each, bool) for each in answer)


def members_of(agent: Any) -> list[tuple[Any, float]]:
    """Flatten nested mixtures into their agents and shares. A plain agent has the share 1."""
    return [
        (inner, share * inner_share)
        for member, share in getattr(agent, "weighted_members", ())
        for inner, inner_share in members_of(member)
    ] or [(agent, 1.0)]
