"""From inputs to a choice, for training, playing and replays alike."""

import math
from typing import Protocol

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, NOBODY
from dackel_env._jit.compiler import kernel

from .._turns import no_legal_action


class Forward(Protocol):
    """A network's forward pass on arrays, without gradients."""

    is_compiled: bool
    """Then several threads may call it at once."""

    def initial_state(self, rows: int) -> Array | None:
        """None for a network without a memory."""

    def __call__(self, inputs: Array, state: Array | None) -> tuple[Array, Array, Array | None]:
        """The logits, the context and the next state."""


class Memory:
    """A network's state for each slot, which is one seat of one game."""

    def __init__(self, forward: Forward, slots: int = 1) -> None:
        self.states = forward.initial_state(slots)

    def make_room(self, forward: Forward, slots: int) -> None:
        if self.states is not None and slots > len(self.states):
            more = forward.initial_state(slots - len(self.states))
            assert more is not None
            self.states = np.concatenate([self.states, more])

    def run(
        self, forward: Forward, inputs: Array, slots: Array, first: Array
    ) -> tuple[Array, Array]:
        """The logits and the context. It moves these slots on, afresh where a game is new."""
        if self.states is None:
            return forward(inputs, None)[:2]
        state = self.states[slots]
        if first.any():
            state[first] = forward.initial_state(int(first.sum()))
        logits, context, self.states[slots] = forward(inputs, state)
        return logits, context


def chances_of(logits: Array, mask: Array) -> Array:
    """The softmax over the legal actions, in float64."""
    chances = np.empty(mask.shape)
    if (row := _softmax(logits, mask, chances)) != NOBODY:
        if not mask[row].any():
            raise no_legal_action(row)
        raise FloatingPointError("the policy is not finite")
    return chances


def sample(chances: Array, uniform: Array) -> Array:
    """One action per row, by the inverse of the distribution. It is never one of chance 0."""
    actions = np.empty(len(chances), np.int64)
    _sample(chances, uniform, actions)
    return actions


@kernel
def _softmax(logits: Array, mask: Array, chances: Array) -> int:
    """Returns the first row that has no distribution, or NOBODY."""
    for row in range(len(logits)):
        highest, total = -np.inf, 0.0
        for action in range(ACTIONS):
            highest = max(highest, logits[row, action] if mask[row, action] else -np.inf)
        for action in range(ACTIONS):
            weight = math.exp(logits[row, action] - highest) if mask[row, action] else 0.0
            chances[row, action] = weight
            total += weight
        if not total >= 1:
            return row
        for action in range(ACTIONS):
            chances[row, action] /= total
    return NOBODY


@kernel
def _sample(chances: Array, uniform: Array, actions: Array) -> None:
    for row in range(len(chances)):
        total, so_far, passed = 0.0, 0.0, 0
        for action in range(chances.shape[1]):
            total += chances[row, action]
        for action in range(chances.shape[1]):
            so_far += chances[row, action]
            passed += so_far <= uniform[row] * total
        actions[row] = passed
