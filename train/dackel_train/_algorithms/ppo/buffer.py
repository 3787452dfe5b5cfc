"""Holds a rollout's decisions, estimates their advantages, and cuts them into minibatches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, ANIMALS
from dackel_env._jit.compiler import kernel

from .critic import PER_SEAT, TRUTHS

# `following` holds the row of a seat's next decision, or OPEN if that is yet to come, or ENDED if
# the game ended first.
OPEN, ENDED = -1, -2
# A decision whose outcome is still open takes these columns along into the next rollout.
_CARRIED = (
    *("slot", "first", "inputs", "action_mask", "critic_inputs", "truths", "table"),
    *("action", "log_prob", "weight", "potential", "reward"),
)
# The advantage filter adds this share of the mean |advantage| to each, so that no weight is huge.
_LEAST_SIZE = 0.25


class Sequences(NamedTuple):
    """A minibatch as one sequence per seat and game, the longest first."""

    present: Array
    """Bool, time × sequences. The minibatch's rows are in the order of its true entries."""
    state: Array
    """Each sequence's recurrent state from before the rollout."""
    is_new: Array
    """Whether each sequence begins with the seat's first decision in its game."""


class Selection(NamedTuple):
    """A minibatch's rows. Their weights have a mean of 1, and their advantages are normalised."""

    rows: Array
    weight: Array
    advantage: Array
    sequences: Sequences | None


class Buffer:
    """Holds a row for each decision of a rollout, in arrays that are allocated once.

    A slot is one seat of one of the games. Its latest decision is open: rewards go to it, and it
    is not learned from until the seat decides again or the game ends.
    """

    def __init__(
        self, slots: int, capacity: int, inputs: int, seats: int, table_bytes: int
    ) -> None:
        self.inputs = np.empty((capacity, inputs), np.float32)
        self.critic_inputs = np.empty((capacity, PER_SEAT * seats), np.float32)
        self.truths = np.empty((capacity, ANIMALS, TRUTHS), bool)
        self.table = np.zeros((capacity, table_bytes), np.int8)
        self.action_mask = np.empty((capacity, ACTIONS), bool)
        self.first = np.empty(capacity, bool)
        self.slot, self.action, self.following = np.empty((3, capacity), np.int64)
        self.log_prob, self.value, self.weight = np.zeros((3, capacity), np.float32)
        self.advantage, self.target = np.empty((2, capacity), np.float32)
        self.potential, self.reward = np.zeros((2, capacity))
        self.latest = np.empty(slots, np.int64)
        # An update learns from these rows, whose outcome is known.
        self.rows: Array = np.arange(0)
        self.clear()

    def __len__(self) -> int:
        return len(self.rows)

    def clear(self) -> None:
        self.latest[:], self.following[:], self.weight[:], self.reward[:] = OPEN, OPEN, 1, 0

    def add(self, rows: slice) -> None:
        """Make each of these rows the latest decision of its slot. A slot's rows must ascend."""
        _link(rows.start, rows.stop, self.slot, self.latest, self.following)

    def pay(self, slots: slice, rewards: Array) -> None:
        """Add each slot's reward to its latest decision, whichever seat has just moved."""
        _credit(rewards, self.latest[slots], self.reward)

    def end(self, slots: Array) -> None:
        """Mark the latest decisions of these slots as the last of their games."""
        rows = self.latest[slots]
        self.following[rows[rows != OPEN]] = ENDED
        self.latest[slots] = OPEN

    def close(self, gamma: float, gae_lambda: float, states: Array | None) -> None:
        """Estimate the advantages. `states` has each slot's recurrent state before the rollout."""
        values = self.value + self.potential
        _estimate(self.following, self.reward, values, gamma, gae_lambda, self.advantage)
        self.target[:] = self.value + self.advantage
        self.rows, self._states = np.flatnonzero(self.following != OPEN), states

    def open_decisions(self) -> dict[str, Array]:
        """Return a copy of the columns of each slot's open decision, in the order of the slots."""
        rows = self.latest[self.latest != OPEN]
        return {name: getattr(self, name).take(rows, 0) for name in _CARRIED}

    def minibatches(
        self, size: int, rng: np.random.Generator, skipped: float = 0.0
    ) -> Iterator[Selection]:
        """Yield one epoch, without the share `skipped`. A recurrent network gets all rows."""
        if self._states is not None:
            yield from self._in_sequences(self._states, max(round(len(self) / size), 1), rng)
            return
        rows, weight = self._filtered(int(skipped * len(self)), rng)
        for part in np.array_split(rng.permutation(len(rows)), max(round(len(rows) / size), 1)):
            yield self.select(rows[part], weight[part])

    def select(
        self, rows: Array, weight: Array | None = None, sequences: Sequences | None = None
    ) -> Selection:
        weight = self.weight[rows] if weight is None else weight
        weight, advantage = weight / weight.mean(), self.advantage[rows]
        if len(rows) > 1:  # A single advantage has no standard deviation to divide by.
            advantage -= (weight * advantage).mean()
            advantage /= np.sqrt((weight * advantage**2).sum() / (len(rows) - 1)) + 1e-8
        return Selection(rows, weight, advantage, sequences)

    def _filtered(self, skipped: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Choose rows and their weights by priority sampling (Duffield, Lund and Thorup, 2007).

        The larger its advantage, the likelier a row is kept. Its weight is 1 over that
        probability, so the expected loss is that of all rows. Without these weights, the critic
        would fit only its outliers.
        """
        if not skipped:
            return self.rows, self.weight[self.rows]
        sizes = np.abs(self.advantage[self.rows])
        sizes += _LEAST_SIZE * sizes.mean() + 1e-12
        priorities = sizes / (1 - rng.random(len(sizes)))
        bar = np.partition(priorities, skipped - 1)[skipped - 1]
        kept = np.flatnonzero(~(priorities <= bar))  # A NaN is kept, so the loss reports it.
        rows = self.rows[kept]
        return rows, self.weight[rows] * np.maximum(np.float32(bar) / sizes[kept], 1)

    def _in_sequences(
        self, states: Array, parts: int, rng: np.random.Generator
    ) -> Iterator[Selection]:
        """Yield minibatches that keep each seat's decisions of one game together and in order."""
        in_order = self.rows[np.argsort(self.slot[self.rows], kind="stable")]
        slots, first = self.slot[in_order], self.first[in_order]
        starts = np.flatnonzero(first | (np.diff(slots, prepend=-1) != 0))
        lengths = np.diff(starts, append=len(in_order))
        for chosen in np.array_split(rng.permutation(len(starts)), min(parts, len(starts))):
            chosen = chosen[np.argsort(-lengths[chosen], kind="stable")]
            times, heads = np.arange(lengths[chosen[0]])[:, None], starts[chosen]
            present = times < lengths[chosen]
            sequences = Sequences(present, states[slots[heads]], first[heads])
            yield self.select(in_order[(heads + times)[present]], sequences=sequences)


@kernel
def _link(start: int, stop: int, slots: Array, latest: Array, following: Array) -> None:
    for row in range(start, stop):
        if latest[slots[row]] != OPEN:
            following[latest[slots[row]]] = row
        latest[slots[row]] = row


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
    """Fill `advantages` by GAE. An open decision's value stands for the rest of its game."""
    for row in range(len(following) - 1, -1, -1):
        later, advantages[row] = following[row], 0.0
        if later != OPEN:
            future = 0.0 if later == ENDED else values[later] + gae_lambda * advantages[later]
            advantages[row] = rewards[row] + gamma * future - values[row]
