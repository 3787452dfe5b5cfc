"""What an agent is, and what it is given."""

from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
from pettingzoo import AECEnv

from dackel_env import DackelError, DraufEnv, Options, view
from dackel_env._base.arrays import Array, for_kernel
from dackel_env._base.checks import action_array
from dackel_env._base.terms import ACTIONS, MAX_SEATS, NOBODY
from dackel_env._shared import SECRET, LazyHistory, as_rows, decision_due, history_in


class Turns:
    """A batch of decisions, each from one seat's own view.

    Each argument is an attribute too. A single decision needs no axis of rows.

    Args:
        observation: int8, rows × 330.
        action_mask: bool, rows × 23: true for the legal actions.
        uniform: A number in [0, 1) for each row. An agent that takes its chance from these plays
            the same in any batch.
        slot: Names each row's game, and stays the same throughout it. By default, the row's number.
        first: Marks the agent's first decision in a game. By default, none is marked.
        options: The game's options, if they are known.
        history: int8, rows × moves × 2, if it is known: for each move of the game so far, who
            made it, counted from me, and the action. −1 pads the end. Another seat's card is 23
            while it lies face down. In games that the package plays, it is made when it is read.

    Example:
        >>> step = Batch(4).reset(seed=7)
        >>> turns = Turns(step.observation, step.action_mask, step.uniform)
        >>> load("racer").act(turns).shape
        (4,)
    """

    def __init__(
        self,
        observation: Array,
        action_mask: Any,
        uniform: Any,
        slot: Any = None,
        first: Any = None,
        options: Options | None = None,
        history: Any = None,
    ) -> None:
        self.observation = as_rows(observation)
        rows = len(self.observation)
        self.action_mask = _column("action_mask", action_mask, bool, rows, ACTIONS)
        self.uniform = _column("uniform", uniform, np.float64, rows)
        self._slot = None if slot is None else _column("slot", slot, np.int64, rows)
        self._first = None if first is None else _column("first", first, bool, rows)
        self.options = options
        if history is not None and not callable(history):
            history = partial(_at, _checked_history(history, rows))
        self._history: LazyHistory | None = history
        # `argmin` finds a NaN too, and costs far less to call than `min`.
        uniform = self.uniform
        if rows and not (uniform[uniform.argmin()] >= 0 and uniform[uniform.argmax()] < 1):
            raise DackelError("uniform must be in [0, 1)")
        if rows and self._slot is not None and self._slot[self._slot.argmin()] < 0:
            raise DackelError("slot must not be negative")

    # These three enter `vars(self)` only when they are read, which shows that an agent may
    # have a memory.

    @cached_property
    def slot(self) -> Array:
        return np.arange(len(self)) if self._slot is None else self._slot

    @cached_property
    def first(self) -> Array:
        return np.zeros(len(self), bool) if self._first is None else self._first

    @cached_property
    def history(self) -> Array | None:
        return None if self._history is None else self._history(np.arange(len(self)))

    def take(self, rows: Any) -> "Turns":
        """The decisions at these rows, given by their numbers or by a mask."""
        rows = np.arange(len(self))[rows].reshape(-1)
        history = self._history and partial(_among, self._history, rows)
        columns = self.observation, self.action_mask, self.uniform, self.slot, self.first
        observation, mask, uniform, slot, first = (column[rows] for column in columns)
        return Turns(observation, mask, uniform, slot, first, self.options, history)

    @property
    def view(self) -> Array:
        """The observation's fields by name."""
        return view(self.observation)

    def __len__(self) -> int:
        return len(self.observation)


class Agent(Protocol):
    """Anything with this method. One instance never serves two seats of one game.

    Example:
        >>> class FirstLegal:
        ...     def act(self, turns):
        ...         return turns.action_mask.argmax(axis=1)
    """

    def act(self, turns: Turns) -> Any:
        """One action id per row."""


def choose(agent: Agent, env: AECEnv[Any, Any, Any]) -> int | None:
    """What the agent does in the seat to move, or None once the game is over.

    Args:
        agent: The agent of that seat.
        env: An environment from `dackel_env.env`, which may be wrapped.

    Example:
        >>> game = dackel_env.env()
        >>> game.reset(seed=7)
        >>> agents = {name: load("racer") for name in game.agents}
        >>> for name in game.agent_iter():
        ...     game.step(choose(agents[name], game))
        >>> max(game.record().rewards) > 0
        True
    """
    game = env.unwrapped
    if not isinstance(game, DraufEnv):
        raise DackelError(f"expected a Dackel drauf! environment, not {game}")
    turns = turn_in(game)
    return None if turns is None else int(action_array(agent.act(turns), 1)[0])


def turn_in(game: DraufEnv) -> Turns | None:
    """The decision that is due, as a batch of one."""
    seen, _, terminated, truncated, _ = game.last()
    if terminated or truncated:
        return None
    seat, uniform, first = decision_due(game)
    observation, mask = seen["observation"], seen["action_mask"]
    history = history_in(game, observation)
    return Turns(observation, mask, uniform, seat, first, game.options, history)


def no_legal_action(row: int) -> DackelError:
    return DackelError(f"row {row} has no legal action: that seat is not to move")


def with_room_for(slots: Array, memory: Array) -> Array:
    """An agent's memory by slot, grown with zeros if need be."""
    missing = int(slots.max(initial=-1)) + 1 - len(memory)
    if missing <= 0:
        return memory
    return np.concatenate([memory, np.zeros((missing, *memory.shape[1:]), memory.dtype)])


def _at(history: Array, places: Array) -> Array:
    return history.take(places, 0)


def _among(history: LazyHistory, rows: Array, places: Array) -> Array:
    return history(rows[places])


def _checked_history(given: Any, rows: int) -> Array:
    history = np.asarray(given)
    if history.ndim == 2:  # A single decision needs no axis of rows.
        history = history[None]
    if history.ndim != 3 or history.shape[::2] != (rows, 2):
        raise DackelError(f"history must have shape ({rows}, moves, 2), not {history.shape}")
    if not ((history >= NOBODY) & (history <= (MAX_SEATS - 1, SECRET))).all():
        raise DackelError(f"history must hold seats and actions up to {SECRET}, or -1")
    return history.astype(np.int8)


def _column(name: str, values: Any, dtype: type, *shape: int) -> Array:
    array = for_kernel(values, dtype)
    if array.shape == shape:
        return array
    if (1, *array.shape) == shape:  # A single decision needs no axis of rows.
        return array[None]
    raise DackelError(f"{name} must have shape {shape}, not {array.shape}")
