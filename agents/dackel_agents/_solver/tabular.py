"""An agent that looks up its policy in the tables of a solved game."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from dackel_env import DackelError, view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, NOBODY

from .._core.turns import Turns, no_legal_action
from .side import Side


class Tabular:
    """Plays a policy for each side of a small game. If two hold an observation, the later wins."""

    has_memory = reads_history = has_own_randomness = False

    def __init__(self, policies: Iterable[tuple[Side, Array]]) -> None:
        self._tables = [_PolicyTable(side, policy) for side, policy in policies]

    def act(self, turns: Turns) -> Array:
        return draw(self.probabilities(turns), turns.uniform)

    def probabilities(self, turns: Turns) -> Array:
        """Return the probability of each action, as rows × 23."""
        if not (possible := turns.action_mask.any(1)).all():
            raise no_legal_action(int(possible.argmin()))
        probs = self.entries(turns.observation, 0.0)
        totals = probs.sum(1, keepdims=True)
        if not totals.all():
            raise DackelError(f"row {totals.argmin()} cannot occur in the game that was solved")
        probs /= totals
        return probs

    def entries(self, observations: Array, missing: float) -> Array:
        """Return each legal action's stored probability or value, else `missing`: rows × 23."""
        entries = np.full((len(observations), ACTIONS), missing)
        for table in self._tables:
            table.look_up(observations, entries)
        return entries


def draw(probs: Array, uniform: Array) -> Array:
    cumulative = probs.cumsum(1)
    actions: Array = (cumulative <= uniform[:, None] * cumulative[:, -1:]).sum(1)
    return actions


class _PolicyTable:
    """Finds the entries of one role's policy that belong to an observation."""

    def __init__(self, side: Side, policy: Array) -> None:
        self._side, self._policy = side, policy

    @cached_property
    def _indices(self) -> tuple["_Index", "_Index"]:
        """The indices are built on first use, since most best responses are never played."""
        return _Index(self._side.views), _Index(self._side.recalls)

    def look_up(self, observations: Array, probs: Array) -> None:
        """Write the policy into those rows of `probs` in which this role is to move."""
        rows = np.flatnonzero(view(observations)["start_seat"] == self._side.role)
        observations = observations[rows]
        recalled = view(observations)["dice_recalled"][:, : self._side.recalls.shape[1]]
        of_decisions, of_recalls = self._indices
        recalls = of_recalls.find(recalled)
        recalled[:] = 0
        decisions = of_decisions.find(observations)
        found = (recalls != NOBODY) & (decisions != NOBODY)
        rows, recalls, decisions = rows[found], recalls[found], decisions[found]
        masks = self._side.masks[decisions]
        which, actions = np.nonzero(masks)
        moves = self._side.links.first_move[decisions][which] + masks.cumsum(1)[masks] - 1
        probs[rows[which], actions] = self._policy[moves, recalls[which]]


class _Index:
    """Finds the position of a row of bytes in a fixed list of rows, by binary search."""

    def __init__(self, rows: Array) -> None:
        self._keys = _as_keys(rows)
        self._order = self._keys.argsort()

    def find(self, rows: Array) -> Array:
        keys = _as_keys(rows)
        nearest = self._order.take(self._keys.searchsorted(keys, sorter=self._order), mode="clip")
        return np.where(self._keys[nearest] == keys, nearest, NOBODY)


def _as_keys(rows: Array) -> Array:
    return np.ascontiguousarray(rows).view(f"S{rows.shape[1]}")[:, 0]
