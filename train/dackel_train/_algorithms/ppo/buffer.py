"""A rollout's decisions: each seat's trajectory, its advantages, and the minibatches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, ANIMALS
from dackel_env._jit.compiler import kernel

from .critic import CRITIC_INPUTS, TRUTHS

# In place of a following decision: the rollout ended first, or the game did.
OPEN, ENDED = -1, -2


class Trajectories:
    """A slot is one seat of one of the games. Rewards go to a slot's latest decision."""

    def __init__(self, slots: int, capacity: int) -> None:
        self.slots, self.following = np.empty((2, capacity), np.int64)
        self.values, self.rewards = np.empty((2, capacity))
        self.latest = np.empty(slots, np.int64)
        self.clear()

    def clear(self) -> None:
        self.count, self.rewards[:], self.following[:], self.latest[:] = 0, 0, OPEN, OPEN

    def decide(self, slots: Array, values: Array) -> None:
        """Add one decision to each of these slots."""
        rows = slice(self.count, self.count + len(slots))
        _link(slots, self.count, self.latest, self.following)
        self.slots[rows], self.values[rows], self.count = slots, values, rows.stop

    def pay(self, rewards: Array) -> None:
        """One reward per slot, whoever's turn it was."""
        _credit(rewards, self.latest, self.rewards)

    def end(self, slots: Array) -> None:
        rows = self.latest[slots]
        self.following[rows[rows != OPEN]] = ENDED
        self.latest[slots] = OPEN

    def advantages(self, gamma: float, gae_lambda: float) -> tuple[Array, Array]:
        """Each decision's advantage, and whether it is to be learned from.

        A slot's last decision in a running game is not: its outcome is unknown, and its value
        stands for the rest of the game.
        """
        following, advantages = self.following[: self.count], np.zeros(self.count)
        _estimate(following, self.rewards, self.values, gamma, gae_lambda, advantages)
        return advantages, following != OPEN


@kernel
def _link(slots: Array, row: int, latest: Array, following: Array) -> None:
    for slot in slots:
        if latest[slot] != OPEN:
            following[latest[slot]] = row
        latest[slot] = row
        row += 1


@kernel
def _credit(paid: Array, latest: Array, rewards: Array) -> None:
    for slot in range(len(paid)):
        if paid[slot] and latest[slot] != OPEN:
            rewards[latest[slot]] += paid[slot]


@kernel
def _estimate(
    following: Array,
    rewards: Array,
    values: Array,
    gamma: float,
    gae_lambda: float,
    advantages: Array,
) -> None:
    for row in range(len(following) - 1, -1, -1):
        later = following[row]
        if later != OPEN:
            future = 0.0 if later == ENDED else values[later] + gae_lambda * advantages[later]
            advantages[row] = rewards[row] + gamma * future - values[row]


class Sequences(NamedTuple):
    """A minibatch as one sequence per seat and game, the longest first."""

    present: Array  # time × sequences. The minibatch has its rows in the order of these marks.
    state: Array  # by sequence, the state from before the rollout
    is_new: Array  # by sequence, whether its game began in this rollout


class Selection(NamedTuple):
    rows: Array
    sequences: Sequences | None = None


class Buffer:
    def __init__(self, capacity: int, inputs: int) -> None:
        self.inputs = np.empty((capacity, inputs), np.float32)
        self.critic_inputs = np.empty((capacity, CRITIC_INPUTS), np.float32)
        self.truths = np.empty((capacity, ANIMALS, TRUTHS), bool)
        self.action_mask = np.empty((capacity, ACTIONS), bool)
        self.action = np.empty(capacity, np.int64)
        self.first = np.empty(capacity, bool)
        self.log_prob, self.value = np.empty((2, capacity), np.float32)
        self.advantage, self.target = np.empty((2, capacity), np.float32)
        # The rows that are learned from.
        self.rows: Array = np.arange(0)

    def __len__(self) -> int:
        return len(self.rows)

    def close(
        self, trajectories: Trajectories, advantages: Array, usable: Array, states: Array | None
    ) -> None:
        """`states` has each slot's from before the rollout."""
        filled = slice(trajectories.count)
        self.advantage[filled], self.target[filled] = advantages, self.value[filled] + advantages
        self.rows, self._states = usable.nonzero()[0], states
        self._slots = trajectories.slots

    def minibatches(
        self, size: int, rng: np.random.Generator, skipped: float = 0.0
    ) -> Iterator[Selection]:
        """Without the share `skipped` of the rows, whose advantages are nearest to zero.

        A memory needs them all.
        """
        rows = self.rows
        if self._states is None and (count := int(skipped * len(rows))):
            sizes = np.abs(self.advantage[rows])
            rows = rows[sizes >= np.partition(sizes, count)[count]]
        parts = max(round(len(rows) / size), 1)
        if self._states is None:
            yield from map(Selection, np.array_split(rng.permutation(rows), parts))
        else:
            yield from self._in_sequences(self._states, parts, rng)

    def _in_sequences(
        self, states: Array, parts: int, rng: np.random.Generator
    ) -> Iterator[Selection]:
        """A memory needs each seat's decisions of one game together and in order."""
        in_order = self.rows[np.argsort(self._slots[self.rows], kind="stable")]
        slots, first = self._slots[in_order], self.first[in_order]
        starts = np.flatnonzero(first | (np.diff(slots, prepend=-1) != 0))
        lengths = np.diff(starts, append=len(in_order))
        for chosen in np.array_split(rng.permutation(len(starts)), min(parts, len(starts))):
            chosen = chosen[np.argsort(-lengths[chosen], kind="stable")]
            times, heads = np.arange(lengths[chosen[0]])[:, None], starts[chosen]
            present = times < lengths[chosen]
            sequences = Sequences(present, states[slots[heads]], first[heads])
            yield Selection(in_order[(heads + times)[present]], sequences)
