"""The interface of an agent, and the decisions that it is asked to make."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Protocol, Self

import numpy as np
from pettingzoo import AECEnv

from dackel_env import Batch, DackelError, DraufEnv, Options, Step, view
from dackel_env._base.arrays import Array, for_kernel
from dackel_env._base.checks import action_array
from dackel_env._base.terms import ACTIONS, MAX_SEATS, NOBODY
from dackel_env._shared import (
    SECRET,
    as_rows,
    decision_due,
    game_in,
    games_in,
    history_in,
    history_of,
    records_of,
)

# A lazy column is computed only when an agent reads it, and only for the rows that it is given.
_LazyColumn = Callable[[Array], Array]


class Turns:
    """A batch of decisions, each from the view of the seat that must make it.

    Each argument is an attribute too. For a single decision, the axis of rows may be left out.
    `Turns.from_batch` fills in all of them.

    Args:
        observation: int8, rows × 330.
        action_mask: bool, rows × 23: true for the legal actions.
        uniform: A random number in [0, 1) for each row. An agent that uses no other random numbers
            plays the same in any batch.
        slot: int64, rows: the number under which an agent keeps its memory of that seat's game.
            An agent with a memory refuses turns without it.
        first: bool, rows: true at the seat's first decision in a game, where its memory starts
            afresh. An agent that needs it refuses turns without it.
        options: The game's options, if they are known.
        history: int8, rows × moves × 2, if it is known. For each move so far, it has the seat that
            moved, counted from the deciding seat, and the action. −1 pads the end. Another seat's
            card is 23 while it lies face down.
        round: int64, rows, if it is known: how many rounds are over. With `options.max_rounds`, it
            tells how many are left.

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
        round: Any = None,
    ) -> None:
        self.observation = as_rows(observation)
        rows = len(self.observation)
        self.action_mask = _column("action_mask", action_mask, bool, rows, ACTIONS)
        self.uniform = _column("uniform", uniform, np.float64, rows)
        self._slot = None if slot is None else _column("slot", slot, np.int64, rows)
        if first is not None and not callable(first):
            first = partial(_at, _column("first", first, bool, rows))
        if history is not None and not callable(history):
            history = partial(_at, _checked_history(history, rows))
        if round is not None and not callable(round):
            round = partial(_at, _column("round", round, np.int64, rows))
        self._round: _LazyColumn | None = round
        self._first: _LazyColumn | None = first
        self._history: _LazyColumn | None = history
        self.options = options
        self.fields_read: set[str] = set()
        """Which of `slot`, `first` and `history` were read, here or in turns taken from these."""
        # `argmin` finds a NaN too, and costs far less to call than `min`.
        uniform = self.uniform
        if rows and not (uniform[uniform.argmin()] >= 0 and uniform[uniform.argmax()] < 1):
            raise DackelError("uniform must be in [0, 1)")
        if rows and self._slot is not None and self._slot[self._slot.argmin()] < 0:
            raise DackelError("slot must not be negative")

    @classmethod
    def from_batch(cls, batch: Batch, rows: Any = None) -> Self:
        """Collect the decisions that are due in a batch, with all that any agent needs.

        Each seat of each game has a slot of its own, so that no two memories mix.

        Args:
            batch: The games.
            rows: The games to take, as numbers or as a mask. By default, all of them.

        Example:
            >>> batch = Batch(4, glimpse=True)
            >>> step = batch.reset(seed=7)
            >>> mine = step.seat == 0
            >>> len(load("racer").act(Turns.from_batch(batch, mine))) == int(mine.sum())
            True
        """
        step, games = batch.current, _row_numbers(len(batch), rows)
        if (is_over := step.seat[games] == NOBODY).any():
            raise DackelError(
                f"game {games[is_over.argmax()]} is over, so no decision is due in it; "
                "choose the rows, as in Turns.from_batch(batch, batch.current.seat >= 0)"
            )
        history = history_of(batch, games)
        return cls(
            step.observation[games],
            step.action_mask[games],
            step.uniform[games],
            slot=games * batch.options.num_players + step.seat[games],
            first=partial(_has_not_moved, history),
            options=batch.options,
            history=history,
            round=rounds_over(batch, step, games, np.arange(len(games))),
        )

    @cached_property
    def slot(self) -> Array:
        self.fields_read.add("slot")
        if self._slot is None:
            raise _needed_for_memory("slot")
        return self._slot

    @cached_property
    def first(self) -> Array:
        self.fields_read.add("first")
        if self._first is None:
            raise _needed_for_memory("first")
        return self._first(np.arange(len(self)))

    @cached_property
    def history(self) -> Array | None:
        self.fields_read.add("history")
        return None if self._history is None else self._history(np.arange(len(self)))

    @cached_property
    def round(self) -> Array | None:
        return None if self._round is None else self._round(np.arange(len(self)))

    def take(self, rows: Any) -> "Turns":
        """Copy the decisions at these rows, which are given as numbers or as a mask."""
        rows = _row_numbers(len(self), rows)
        slot = vars(self).get("slot", self._slot)
        taken = Turns(
            self.observation[rows],
            self.action_mask[rows],
            self.uniform[rows],
            slot=None if slot is None else slot[rows],
            first=self._lazy_rows("first", self._first, rows),
            options=self.options,
            history=self._lazy_rows("history", self._history, rows),
            round=self._lazy_rows("round", self._round, rows),
        )
        taken.fields_read = self.fields_read
        return taken

    def _lazy_rows(self, name: str, column: _LazyColumn | None, rows: Array) -> _LazyColumn | None:
        """Select rows of a lazy column. A value that was already read or assigned is used."""
        if (value := vars(self).get(name)) is not None:
            column = partial(_at, value)
        return None if column is None else partial(_among, column, rows)

    @property
    def view(self) -> Array:
        """The observation as a structured array, whose fields can be read by name."""
        fields: Array = view(self.observation)
        return fields

    def __len__(self) -> int:
        return len(self.observation)


class Agent(Protocol):
    """An agent is any object with a method `act`. One instance never serves two seats of a game.

    It may declare `has_memory`, `reads_history`, `has_own_randomness` and `is_paid` as attributes.
    Where one of these matters and is not declared, the agent is tried in some games first.

    Example:
        >>> class FirstLegal:
        ...     def act(self, turns):
        ...         return turns.action_mask.argmax(axis=1)
    """

    def act(self, turns: Turns) -> Any:
        """Return one action id for each row of `turns`."""


def choose(agent: Agent, env: AECEnv[Any, Any, Any]) -> int | None:
    """Return the agent's action for the seat to move, or None once the game is over.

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
    """Return the decision that is due as a batch of one, or None once the game is over."""
    seen, _, terminated, truncated, _ = game.last()
    if terminated or truncated:
        return None
    seat, uniform, first = decision_due(game)
    observation, mask = seen["observation"], seen["action_mask"]
    history, rounds = history_in(game, observation), records_of(game_in(game)[None])["round"]
    return Turns(observation, mask, uniform, seat, first, game.options, history, rounds)


def rounds_over(batch: Batch, step: Step, games: Array, places: Array) -> Array:
    """Count the settled rounds of `games[places]`, while the batch is still at this step."""
    if batch.current is not step:
        raise DackelError("the games have moved on; read turns.round before act returns")
    rounds: Array = records_of(games_in(batch))["round"][games[places]]
    return rounds


def is_loose_list(answer: Any) -> bool:
    """Tell whether an agent's answer is a sequence that may hold other things than numbers."""
    if isinstance(answer, np.ndarray):
        return answer.ndim == 1 and answer.dtype == object
    return isinstance(answer, list | tuple)


def no_legal_action(row: int) -> DackelError:
    return DackelError(f"row {row} has no legal action: that seat is not to move")


def with_room_for(slots: Array, memory: Array) -> Array:
    """Return `memory`, extended with rows of zeros so that each of `slots` has a row."""
    missing = int(slots.max(initial=-1)) + 1 - len(memory)
    if missing <= 0:
        return memory
    return np.concatenate([memory, np.zeros((missing, *memory.shape[1:]), memory.dtype)])


def _needed_for_memory(field: str) -> DackelError:
    return DackelError(
        f"this agent keeps a memory for each game, so it needs turns.{field}, which was not given. "
        "Make the turns with Turns.from_batch(batch, rows), or use choose(agent, env)"
    )


def _row_numbers(count: int, rows: Any) -> Array:
    numbers = np.arange(count)
    try:
        return numbers if rows is None else numbers[rows].reshape(-1)
    except IndexError as error:
        raise DackelError(f"rows must be numbers or a mask for {count} rows: {error}") from None


def _has_not_moved(history: _LazyColumn, places: Array) -> Array:
    """Find the rows in whose history the deciding seat, which counts as 0, has no move."""
    is_first: Array = (history(places)[..., 0] != 0).all(1)
    return is_first


def _at(column: Array, places: Array) -> Array:
    return column.take(places, 0)


def _among(column: _LazyColumn, rows: Array, places: Array) -> Array:
    return column(rows[places])


def _checked_history(given: Any, rows: int) -> Array:
    history = np.asarray(given)
    if history.ndim == 2:  # A single decision may come without the axis of rows.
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
    if (1, *array.shape) == shape:  # A single decision may come without the axis of rows.
        return array[None]
    raise DackelError(f"{name} must have shape {shape}, not {array.shape}")
