"""One trajectory per seat of each game, threaded through a flat list of decisions."""

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._jit.compiler import kernel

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
