"""Seats agents at a batch of games, and holds them to the rules."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dackel_env import Batch, DackelError, Step, view
from dackel_env._base.arrays import Array
from dackel_env._base.checks import action_array, illegal_action, integer
from dackel_env._base.terms import ACTIONS, NOBODY
from dackel_env._shared import history_of

from .outage import OutageError
from .turns import Agent, Turns, is_loose_list, rounds_over

NO_ACTION = -1


class AgentError(DackelError):
    """An agent raised an error, or returned an illegal or misshapen action.

    `seat` is NOBODY if that happened outside a game.
    """

    def __init__(self, cause: str, seat: int = NOBODY, game_seed: int = 0, row: int = 0) -> None:
        super().__init__(cause, seat, game_seed, row)
        self.cause, self.seat, self.game_seed, self.row = cause, seat, game_seed, row

    def __str__(self) -> str:
        if self.seat == NOBODY:
            return f"the agent: {self.cause}"
        return f"the agent in seat {self.seat} of the game with seed {self.game_seed}: {self.cause}"


class Seating(NamedTuple):
    """Says which agent has each seat of each game. Both arrays are games × seats."""

    agent: Array
    """The index of the seat's agent in the table's list of agents."""
    slot: Array
    """The number that the seat's agent is given as `turns.slot`."""


class Table:
    """A batch with an agent in some of its seats. The caller plays the seats that hold None.

    Without a `seating`, `agents` has an entry for each seat. Each agent is asked once a step, for
    all of its rows. A `lenient` table plays a random legal move for an illegal one.
    """

    def __init__(
        self,
        batch: Batch,
        agents: Sequence[Agent | None],
        lenient: bool = False,
        seating: Seating | None = None,
    ) -> None:
        self.batch, self.agents, self._lenient, self._seating = batch, agents, lenient, seating
        self.replaced = np.zeros(len(batch), bool)
        """The games in which the latest `decide` replaced an illegal move."""
        self.calls: dict[int, tuple[float, int]] = {}
        """The seconds and rows of each agent's call in the latest `decide`."""
        self.fields_read: list[set[str]] = [set() for _ in agents]
        """For each agent, which of `slot`, `first` and `history` it has read at this table."""
        self._first = np.ones((len(batch), batch.options.num_players), bool)
        self._starts = np.arange(len(batch)) * batch.options.num_players

    def reset(self, seed: Any = None, *, where: Array | None = None, **how: Any) -> Step:
        step = self.batch.reset(seed, where=where, **how)
        self._first[slice(None) if where is None else where] = True
        return step

    def movers(self) -> Array:
        """Return for each game the index of the agent that is to move, or NOBODY if it is over."""
        seats = self.batch.current.seat
        if self._seating is None:
            return seats
        return np.where(seats == NOBODY, NOBODY, self._seating.agent.take(self._starts + seats))

    def decide(self, where: Array | None = None) -> Array:
        """Ask the agents for their actions. A game in which no agent is to move gets 0."""
        step, actions, self.calls = self.batch.current, np.zeros(len(self.batch), np.int64), {}
        movers = self.movers() if where is None else np.where(where, self.movers(), NOBODY)
        cells, asked = self._starts + step.seat, []
        for who, agent in enumerate(self.agents):
            if agent is not None and len(rows := (movers == who).nonzero()[0]):
                actions[rows] = self._ask(who, rows, cells.take(rows))
                asked.append(rows)
        self.replaced.fill(False)
        if asked:
            rows = np.concatenate(asked)
            self._first.put(cells.take(rows), False)
            self._hold_to_rules(actions, rows)
        return actions

    def step(self, actions: Any, where: Array | None = None) -> Step:
        step = self.batch.step(actions, where=where)
        self._first[(step.terminated | step.truncated).nonzero()[0]] = True
        return step

    def play_out(self) -> Iterator[tuple[Array, Array, Step]]:
        """Play every game to its end. Yields who moved, what they did and what followed."""
        step = self.batch.current
        while (step.seat >= 0).any():
            seats, actions = step.seat, self.decide()
            step = self.step(actions)
            yield seats, actions, step

    def _ask(self, who: int, rows: Array, cells: Array) -> Array:
        started = time.perf_counter()
        try:
            actions = self._answer(who, rows, cells)
        except (KeyboardInterrupt, OutageError):
            raise
        except BaseException as error:
            cause = f"{type(error).__name__}: {error}"
            raise self._blame(cause, self._culprit(who, rows, cells)) from error
        self.calls[who] = time.perf_counter() - started, len(rows)
        return actions

    def _answer(self, who: int, rows: Array, cells: Array) -> Array:
        """Ask one agent about these games. `cells` index their seats in a flat games × seats."""
        step, agent = self.batch.current, self.agents[who]
        assert agent is not None
        turns = Turns(
            step.observation.take(rows, 0),
            step.action_mask.take(rows, 0),
            step.uniform.take(rows),
            rows.copy() if self._seating is None else self._seating.slot.take(cells),
            self._first.take(cells),
            self.batch.options,
            history_of(self.batch, rows),
            partial(rounds_over, self.batch, step, rows),
        )
        turns.fields_read = self.fields_read[who]
        answer = agent.act(turns)
        if self._lenient and is_loose_list(answer):
            answer = [_action_or_none(each) for each in answer]
        return action_array(answer, len(rows))

    def _culprit(self, who: int, rows: Array, cells: Array) -> int:
        """Find by bisection one game in which the agent fails, so that the error can name it."""
        suspects = np.arange(len(rows))
        while len(suspects) > 1:
            front, back = np.array_split(suspects, 2)
            try:
                self._answer(who, rows[front], cells[front])
                suspects = back
            except (KeyboardInterrupt, OutageError):
                raise
            except BaseException:
                suspects = front
        return int(rows[suspects[0]])

    def _hold_to_rules(self, actions: Array, rows: Array) -> None:
        step, chosen = self.batch.current, actions.take(rows)
        in_mask = step.action_mask.take(rows * ACTIONS + chosen, mode="clip")
        if (legal := (chosen >= 0) & (chosen < ACTIONS) & in_mask).all():
            return
        rows = rows[~legal]
        if not self._lenient:
            row = int(rows[0])
            who = f"seat {step.seat[row]}"
            cause = illegal_action(int(actions[row]), step.action_mask[row], who)
            raise self._blame(str(cause), row) from cause
        actions[rows] = any_legal(step.action_mask[rows], step.uniform[rows])
        self.replaced[rows] = True

    def _blame(self, cause: str, row: int) -> AgentError:
        step = self.batch.current
        return AgentError(cause, int(step.seat[row]), int(step.game_seed[row]), row)


def _action_or_none(answer: Any) -> int:
    """Turn anything that is not an action's id, such as None or a text, into an illegal move."""
    try:
        return integer("an action", answer, 0, ACTIONS - 1)
    except DackelError:
        return NO_ACTION


def any_legal(masks: Array, uniform: Array) -> Array:
    """Pick a random legal action for each row."""
    # This uses the lower bits of `uniform`, since the agent's mistake may depend on the upper ones.
    place = (uniform * 2**26 % 1 * masks.sum(-1)).astype(np.int64)
    actions: Array = (masks.cumsum(-1) > place[:, None]).argmax(-1)
    return actions


def truncated(batch: Batch) -> Array:
    """Mark the games that reached `max_rounds` without a winner. All games must be over."""
    no_winner: Array = _cards_left(batch).min(-1) > batch.options.goal
    return no_winner


def win_shares(batch: Batch) -> Array:
    """Return each seat's share of the win, as games × seats. All games must be over.

    A truncated game gives each seat an even share. So callers must report how many games were
    truncated, and report no share if all were.
    """
    cards = _cards_left(batch)
    fewest = cards.min(-1, keepdims=True)
    winners = (cards == fewest) | (fewest > batch.options.goal)
    shares: Array = winners / winners.sum(-1, keepdims=True)
    return shares


def _cards_left(batch: Batch) -> Array:
    cards: Array = view(batch.observe(0))["cards_left"][:, : batch.options.num_players]
    return cards
