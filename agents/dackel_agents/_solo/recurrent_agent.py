"""Makes an agent of a function with a state, and keeps that state for each game."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.checks import integer
from dackel_env._base.errors import brief
from dackel_env._shared import MAX_GAMES

from .._core.turns import Turns, no_legal_action, with_room_for
from .._neural.policy import sample


class RecurrentAgent:
    """An agent with a memory, made of one function in any framework.

    Args:
        step: Takes `(state, turns)` and returns `(state, policy)`. The state is a NumPy array with
            a row for each turn, or a tuple of such arrays. The policy is rows × 23 probabilities,
            which are scaled to sum to 1 over the legal actions. Both may come back as anything
            that `numpy.asarray` takes, such as JAX arrays or tensors without gradients.
        initial_state: The state of one seat at the start of a game, without an axis of rows.
        batch_size: If it is given, `step` always gets this many rows, so that `jax.jit` compiles
            it only once. Rows are repeated to fill a call.

    Example:
        >>> def add_up_glimpses(tally, turns):
        ...     tally = tally + turns.view["dice_recalled"]
        ...     policy = np.full((len(turns), 23), 1e-6)
        ...     policy[:, :9] += tally > turns.view["laid"].sum(axis=1)
        ...     policy[:, Action.PASS] = 1e-3
        ...     return tally, policy
        >>> agent = RecurrentAgent(add_up_glimpses, np.zeros(9))
        >>> batch = Batch(4, preset="memory-easy")
        >>> _ = batch.reset(seed=0)
        >>> len(episodes(batch, [agent, "trusting"]))
        8
    """

    has_memory = True

    def __init__(
        self,
        step: Callable[[Any, Turns], tuple[Any, Any]],
        initial_state: Any,
        batch_size: int | None = None,
    ) -> None:
        if not callable(step):
            raise DackelError(f"step must be a function of a state and turns, not {brief(step)}")
        if batch_size is not None:
            batch_size = integer("batch_size", batch_size, 1, MAX_GAMES)
        self._step, self._batch_size = step, batch_size
        self._is_tuple = isinstance(initial_state, tuple)
        self._initial = [part.copy() for part in self._parts_of(initial_state)]
        # Each part of the state has an array with a row for each slot.
        self._states = [np.zeros((0, *part.shape), part.dtype) for part in self._initial]
        self._has_begun = np.zeros(0, bool)

    def act(self, turns: Turns) -> Array:
        """Sample an action for each row from the policy."""
        return sample(self.probabilities(turns), turns.uniform)

    def probabilities(self, turns: Turns) -> Array:
        """Return the policy, rows × 23. It moves the state on, so call this or `act`, not both."""
        if not (has_move := turns.action_mask.any(1)).all():
            raise no_legal_action(int(has_move.argmin()))
        self._start_new_games(turns)
        policy = np.zeros(turns.action_mask.shape)
        size = self._batch_size or max(len(turns), 1)
        for start in range(0, len(turns), size):
            rows = np.arange(start, min(start + size, len(turns)))
            policy[rows] = self._advance(turns.take(np.resize(rows, size)))[: len(rows)]
        policy = np.where(turns.action_mask, policy, 0)
        totals = policy.sum(1, keepdims=True)
        is_fine = (policy >= 0).all(1) & np.isfinite(totals[:, 0]) & (totals[:, 0] > 0)
        if not is_fine.all():
            row = is_fine.argmin()
            raise DackelError(
                "step must return probabilities, not logits, with some weight on a legal action; "
                f"the legal actions of row {row} got {policy[row, turns.action_mask[row]].tolist()}"
            )
        probs: Array = policy / totals
        return probs

    def _start_new_games(self, turns: Turns) -> None:
        self._has_begun = with_room_for(turns.slot, self._has_begun)
        self._states = [with_room_for(turns.slot, states) for states in self._states]
        new = turns.slot[turns.first | ~self._has_begun[turns.slot]]
        self._has_begun[new] = True
        for states, initial in zip(self._states, self._initial, strict=True):
            states[new] = initial

    def _advance(self, turns: Turns) -> Array:
        """Call `step` once, store the states that it returns, and return its policy."""
        slots, before = turns.slot.copy(), [states[turns.slot] for states in self._states]
        state, policy = self._step(tuple(before) if self._is_tuple else before[0], turns)
        after, policy = self._parts_of(state), np.asarray(policy, float)
        for name, found, wanted in (
            ("state", [part.shape for part in after], [part.shape for part in before]),
            ("policy", policy.shape, turns.action_mask.shape),
        ):
            if found != wanted:
                raise DackelError(f"step must return a {name} of shape {wanted}, not {found}")
        for states, part in zip(self._states, after, strict=True):
            if not np.can_cast(part.dtype, states.dtype, "same_kind"):
                raise DackelError(
                    f"step returns a state of {part.dtype}, but initial_state is {states.dtype}"
                )
            states[slots] = part
        return np.asarray(policy)

    def _parts_of(self, state: Any) -> list[Array]:
        return [np.asarray(part) for part in (state if self._is_tuple else (state,))]
