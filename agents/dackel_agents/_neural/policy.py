"""Turns a network's logits into actions, and keeps its hidden states between decisions."""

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
    """Whether it runs without torch, in which case several threads may call it at once."""

    def initial_state(self, rows: int) -> Array | None:
        """Return the hidden state at a game's start, or None if the network has no memory."""

    def __call__(
        self, inputs: Array, state: Array | None, mask: Array
    ) -> tuple[Array, Array, Array | None]:
        """Return the logits, the last hidden layer (the context) and the next hidden state.

        The logits of illegal actions may have any value.
        """


class HiddenStates:
    """A recurrent network's hidden state for each slot. A slot is one seat of one game."""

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
        """Return the logits and the context, and advance the hidden states of these slots.

        A slot that is marked `first` starts from the initial state.
        """
        if self.states is None:
            return forward(inputs, None, mask)[:2]
        state = self.states[slots]
        if first.any():
            state[first] = forward.initial_state(int(first.sum()))
        logits, context, self.states[slots] = forward(inputs, state, mask)
        return logits, context


def probs_of(logits: Array, mask: Array) -> Array:
    """Return the softmax over the legal actions, in float64."""
    probs = np.empty(mask.shape)
    if (row := _softmax(logits, mask, probs)) != NOBODY:
        if not mask[row].any():
            raise no_legal_action(row)
        raise FloatingPointError("the policy is not finite")
    return probs


def sample(probs: Array, uniform: Array) -> Array:
    """Draw one action per row by inverse transform sampling, never one of probability 0."""
    actions = np.empty(len(probs), np.int64)
    _sample(probs, uniform, actions)
    return actions


def sample_if_sure(logits: Array, mask: Array, uniform: Array, margin: float) -> Array:
    """Sample from logits, but give UNSURE where an error of `margin` could change the action."""
    actions = np.empty(len(logits), np.int64)
    _sample_if_sure(logits, mask, uniform, margin, np.empty(ACTIONS), actions)
    return actions


@compiled
def weigh(logits: Array, mask: Array, probs: Array) -> tuple[float, float]:
    """Write one row's softmax over its legal actions into `probs`.

    Return the highest legal logit, and the sum of exp(logit - highest).
    """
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
    """Fill `probs`. Return the first row that has no valid distribution, or NOBODY if all do."""
    clear(probs)
    for row in range(len(logits)):
        if not weigh(logits[row], mask[row], probs[row])[1] >= 1:
            return row
    return NOBODY


@kernel
def _sample_if_sure(
    logits: Array, mask: Array, uniform: Array, margin: float, probs: Array, actions: Array
) -> None:
    for row in range(len(logits)):
        clear(probs)
        weigh(logits[row], mask[row], probs)
        actions[row], left, legal = UNSURE, uniform[row], as_bits(mask[row], ACTIONS)
        while legal and left > margin:
            action, legal = lowest_bit(legal), legal & (legal - 1)
            left -= probs[action]
            if left < -margin:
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
