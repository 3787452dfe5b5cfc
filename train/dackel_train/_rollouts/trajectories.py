"""One trajectory per seat of each game, threaded through a flat list of decisions."""

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._jit.compiler import kernel

# In place of a following decision: the rollout ended first, or the game did.
OPEN, ENDED = -1, -2


class Trajectories:
    """A lane is one seat of one of the games. Rewards go to a lane's latest decision."""

    def __init__(self, lanes: int, capacity: int) -> None:
        self.count = 0
        self.lanes = np.empty(capacity, np.int64)
        self.values = np.empty(capacity)
        self.rewards = np.zeros(capacity)
        self.following = np.full(capacity, OPEN)
        self.latest = np.full(lanes, OPEN)

    def decide(self, lanes: Array, values: Array) -> slice:
        """Add one decision to each of these lanes. Returns their rows."""
        span = slice(self.count, self.count + len(lanes))
        rows, before = np.arange(span.start, span.stop), self.latest[lanes]
        self.following[before[before != OPEN]] = rows[before != OPEN]
        self.latest[lanes], self.lanes[span], self.values[span] = rows, lanes, values
        self.count = span.stop
        return span

    def pay(self, rewards: Array) -> None:
        """One reward per lane, whoever's turn it was."""
        paid = np.flatnonzero((rewards != 0) & (self.latest != OPEN))
        self.rewards[self.latest[paid]] += rewards[paid]

    def end(self, lanes: Array) -> None:
        rows = self.latest[lanes]
        self.following[rows[rows != OPEN]] = ENDED
        self.latest[lanes] = OPEN

    def advantages(self, gamma: float, gae_lambda: float) -> tuple[Array, Array]:
        """Each decision's advantage, and whether it is to be learned from.

        A lane's last decision in a running game is not: its outcome is unknown, and its value
        stands for the rest of the game.
        """
        following, advantages = self.following[: self.count], np.zeros(self.count)
        _estimate(following, self.rewards, self.values, gamma, gae_lambda, advantages)
        return advantages, following != OPEN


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
