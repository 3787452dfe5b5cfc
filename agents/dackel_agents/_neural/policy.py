"""From inputs to a choice, for training, playing and replays alike."""

import math
from typing import Protocol

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, NOBODY
from dackel_env._jit.compiler import compiled, kernel
from dackel_env._jit.intrinsics import as_bits, clear, lowest_bit

from .._core.turns import no_legal_action

UNSURE = -1


class Forward(Protocol):
    """A network's forward pass on arrays, without gradients."""

    is_compiled: bool
    """Then several threads may call it at once."""

    def initial_state(self, rows: int) -> Array | None:
        """None for a network without a memory."""

    def __call__(
        self, inputs: Array, state: Array | None, mask: Array
    ) -> tuple[Array, Array, Array | None]:
        """The logits, the context and the next state. An illegal action's logit may be any."""


class HiddenStates:
    """A network's state for each slot, which is one seat of one game."""

    def __init__(self, forward: Forward, slots: int = 1) -> None:
        self.states = forward.initial_state(slots)

    def make_room(self, forward: Forward, slots: int) -> None:
        if self.states is not None and slots > len(self.states):
            more = forward.initial_state(slots - len(self.states))
            assert more is not None
            self.states = np.concatenate([self.states, more])

    def run(
        self, forward: Forward, inputs: Array, mask: Array, slots: Array, first: Array
    ) -> tuple[Array, Array]:
        """The logits and the context. It moves these slots on, afresh where a game is new."""
        if self.states is None:
            return forward(inputs, None, mask)[:2]
        state = self.states[slots]
        if first.any():
            state[first] = forward.initial_state(int(first.sum()))
        logits, context, self.states[slots] = forward(inputs, state, mask)
        return logits, context


def probs_of(logits: Array, mask: Array) -> Array:
    """The softmax over the legal actions, in float64."""
    probs = np.empty(mask.shape)
    if (row := _softmax(logits, mask, probs)) != NOBODY:
        if not mask[row].any():
            raise no_legal_action(row)
        raise FloatingPointError("the policy is not finite")
    return probs


def sample(probs: Array, uniform: Array) -> Array:
    """One action per row, by the inverse of the distribution. It is never one of chance 0."""
    actions = np.empty(len(probs), np.int64)
    _sample(probs, uniform, actions)
    return actions


def sample_if_sure(logits: Array, mask: Array, uniform: Array, doubt: float) -> Array:
    """As `sample`, but UNSURE wherever an error of `doubt` in the chances could tip the choice."""
    actions = np.empty(len(logits), np.int64)
    _sample_if_sure(logits, mask, uniform, doubt, np.empty(ACTIONS), actions)
    return actions


@compiled
def weigh(logits: Array, mask: Array, probs: Array) -> tuple[float, float]:
    """Write one row's legal chances. Returns the highest logit, and 1 over its chance."""
    highest, total, legal = -np.inf, 0.0, as_bits(mask, ACTIONS)
    rest = legal
    while rest:
        highest, rest = max(highest, logits[lowest_bit(rest)]), rest & (rest - 1)
    while legal:
        action, legal = lowest_bit(legal), legal & (legal - 1)
        probs[action] = math.exp(logits[action] - highest)
        total += probs[action]
    divisor = probs.dtype.type(total)
    for action in range(ACTIONS):
        probs[action] /= divisor
    return highest, total


@kernel
def _softmax(logits: Array, mask: Array, probs: Array) -> int:
    """Returns the first row that has no distribution, or NOBODY."""
    clear(probs)
    for row in range(len(logits)):
        if not weigh(logits[row], mask[row], probs[row])[1] >= 1:
            return row
    return NOBODY


@kernel
def _sample_if_sure(
    logits: Array, mask: Array, uniform: Array, doubt: float, probs: Array, actions: Array
) -> None:
    for row in range(len(logits)):
        clear(probs)
        weigh(logits[row], mask[row], probs)
        actions[row], left, legal = UNSURE, uniform[row], as_bits(mask[row], ACTIONS)
        while legal and left > doubt:
            action, legal = lowest_bit(legal), legal & (legal - 1)
            left -= probs[action]
            if left < -doubt:
                actions[row] = action


@kernel
def _sample(probs: Array, uniform: Array, actions: Array) -> None:
    for row in range(len(probs)):
        total, so_far, passed = 0.0, 0.0, 0
        for action in range(probs.shape[1]):
            total += probs[row, action]
        for action in range(probs.shape[1]):
            so_far += probs[row, action]
            passed += so_far <= uniform[row] * total
        actions[row] = passed
