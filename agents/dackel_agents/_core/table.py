"""Seats agents at a batch of games, and holds them to the rules."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dackel_env import Batch, DackelError, Step, view
from dackel_env._base.arrays import Array
from dackel_env._base.checks import action_array, illegal_action, integer
from dackel_env._base.terms import ACTIONS, NOBODY
from dackel_env._shared import history_of

from .turns import Agent, Turns

NO_ACTION = -1


class AgentError(DackelError):
    """An agent raised, or returned an illegal or misshapen action. Out of play it has no seat."""

    def __init__(self, cause: str, seat: int = NOBODY, game_seed: int = 0) -> None:
        super().__init__(cause, seat, game_seed)
        self.cause, self.seat, self.game_seed = cause, seat, game_seed

    def __str__(self) -> str:
        if self.seat == NOBODY:
            return f"the agent: {self.cause}"
        return f"the agent in seat {self.seat} of the game with seed {self.game_seed}: {self.cause}"


class Table:
    """A batch with an agent in some of its seats. The caller plays the seats that hold None.

    A `lenient` table plays a random legal move for an illegal one, and counts it in `illegal`.
    """

    def __init__(self, batch: Batch, agents: Sequence[Agent | None], lenient: bool = False) -> None:
        self.batch, self.agents, self._lenient = batch, agents, lenient
        self.illegal = np.zeros((batch.num_games, len(agents)), np.int32)
        # Per seat, the seconds and decisions of all calls but the first, which may load kernels.
        self.timing = np.zeros((len(agents), 2))
        self._is_warm = [False] * len(agents)
        self._first = np.ones((batch.num_games, len(agents)), bool)

    def reset(self, seed: Any = None, *, where: Array | None = None, **how: Any) -> Step:
        step = self.batch.reset(seed, where=where, **how)
        self._first[slice(None) if where is None else where] = True
        return step

    def decide(self, where: Array | None = None) -> Array:
        """The agents' actions in the games where one of them is to move, and 0 in the others."""
        step = self.batch.current
        actions = np.zeros(self.batch.num_games, np.int64)
        for seat, agent in enumerate(self.agents):
            if agent is not None:
                rows = np.flatnonzero(step.seat == seat)
                rows = rows if where is None else rows[where[rows]]
                if len(rows):
                    actions[rows] = self._ask(agent, seat, rows)
        return actions

    def step(self, actions: Any, where: Array | None = None) -> Step:
        step = self.batch.step(actions, where=where)
        self._first[step.terminated | step.truncated] = True
        return step

    def play_out(self) -> Iterator[tuple[Array, Array, Step]]:
        """Play every game to its end. Yields who moved, what they did and what followed."""
        step = self.batch.current
        while (step.seat >= 0).any():
            seats, actions = step.seat, self.decide()
            step = self.step(actions)
            yield seats, actions, step

    def _ask(self, agent: Agent, seat: int, rows: Array) -> Array:
        step = self.batch.current
        started = time.perf_counter()
        try:
            actions = self._answer(agent, seat, rows)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            seed = int(step.game_seed[self._culprit(agent, seat, rows)])
            raise AgentError(f"{type(error).__name__}: {error}", seat, seed) from error
        if self._is_warm[seat]:
            self.timing[seat] += time.perf_counter() - started, len(rows)
        self._is_warm[seat] = True
        self._first[rows, seat] = False
        in_mask = step.action_mask.take(rows * ACTIONS + actions, mode="clip")
        legal = (actions >= 0) & (actions < ACTIONS) & in_mask
        if not legal.all():
            if self._lenient:
                self.illegal[rows[~legal], seat] += 1
                return np.where(
                    legal, actions, _any_legal(step.action_mask[rows], step.uniform[rows])
                )
            row, action = rows[legal.argmin()], int(actions[legal.argmin()])
            cause = illegal_action(action, step.action_mask[row], f"seat {seat}")
            raise AgentError(str(cause), seat, int(step.game_seed[row]))
        return actions

    def _answer(self, agent: Agent, seat: int, rows: Array) -> Array:
        answer = agent.act(self._turns(seat, rows))
        if self._lenient and isinstance(answer, list | tuple):
            answer = [_action_or_none(each) for each in answer]
        return action_array(answer, len(rows))

    def _turns(self, seat: int, rows: Array) -> Turns:
        step, first = self.batch.current, self._first[rows, seat]
        observation, mask = step.observation.take(rows, 0), step.action_mask.take(rows, 0)
        options, history = self.batch.options, history_of(self.batch, rows)
        return Turns(observation, mask, step.uniform[rows], rows.copy(), first, options, history)

    def _culprit(self, agent: Agent, seat: int, rows: Array) -> int:
        """Halve the games that made an agent fail, down to one that does."""
        while len(rows) > 1:
            front, back = np.array_split(rows, 2)
            try:
                self._answer(agent, seat, front)
                rows = back
            except KeyboardInterrupt:
                raise
            except BaseException:
                rows = front
        return int(rows[0])


def _action_or_none(answer: Any) -> int:
    """Whatever is no action's id, such as None or a text, is one illegal move."""
    try:
        return integer("an action", answer, 0, ACTIONS - 1)
    except DackelError:
        return NO_ACTION


def _any_legal(masks: Array, uniform: Array) -> Array:
    # The lower bits, since the agent's mistake may have depended on the upper ones.
    place = (uniform * 2**26 % 1 * masks.sum(-1)).astype(np.int64)
    actions: Array = (masks.cumsum(-1) > place[:, None]).argmax(-1)
    return actions


def truncated(batch: Batch) -> Array:
    """Once all games are over, those that reached `max_rounds` without a winner."""
    no_winner: Array = _cards_left(batch).min(-1) > batch.options.goal
    return no_winner


def win_shares(batch: Batch) -> Array:
    """Games × seats, once all are over. A truncated game gives each seat an even share.

    So a result must count those, and has no share to give if there are no others.
    """
    cards = _cards_left(batch)
    fewest = cards.min(-1, keepdims=True)
    winners = (cards == fewest) | (fewest > batch.options.goal)
    shares: Array = winners / winners.sum(-1, keepdims=True)
    return shares


def _cards_left(batch: Batch) -> Array:
    cards: Array = view(batch.observe(0))["cards_left"][:, : batch.options.num_players]
    return cards
