"""An agent as it plays in worlds: in any seat, and from the middle of a game on."""

from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np

from dackel_env import Batch, DackelError, Options, Step
from dackel_env._base.arrays import Array
from dackel_env._base.checks import action_array
from dackel_env._base.terms import ACTIONS

from .._core.turns import Agent, Turns
from .._neural.agent import NeuralAgent
from .._text.agent import TextAgent


class Player:
    """Refuses an agent with a memory, since no world says what that memory would hold.

    `role` is what messages call the agent.
    """

    def __init__(self, agent: Agent, role: str) -> None:
        self.agent, self._role = agent, role
        self.is_shipped = isinstance(agent, NeuralAgent) and agent.shipped is not None
        self._has_memory = getattr(agent, "has_memory", None)
        if isinstance(agent, TextAgent):
            raise DackelError(f"{role} cannot be a language model: it is asked millions of times")
        if self._has_memory:
            raise self._refusal("has a memory")

    def tried_out(self, options: Options) -> Self:
        """Refuses at once an agent that would be refused at its first decision."""
        self.probs(turns_at(Batch(1, options).reset(0), np.arange(1), options))
        return self

    def act(self, turns: Turns) -> Array:
        return action_array(self._ask(self.agent.act, turns), len(turns))

    def probs(self, turns: Turns) -> Array:
        """Rows × 23. An agent that only acts is sure of what it does with `turns.uniform`."""
        method = getattr(self.agent, "probabilities", None)
        if method is None or getattr(self.agent, "greedy", False) is True:
            return np.eye(ACTIONS)[self.act(turns)]
        return np.asarray(self._ask(method, turns), float)

    def _ask(self, method: Callable[[Turns], Any], turns: Turns) -> Any:
        if self._has_memory is not None:
            return method(turns)
        # An agent that does not say is watched, and may not write into what it is given.
        copy = turns.take(slice(None))
        answer = method(copy)
        if read := sorted({"slot", "first"} & vars(copy).keys()):
            reason = f"reads turns.{read[0]} and does not set has_memory = False"
            raise self._refusal(reason)
        return answer

    def _refusal(self, reason: str) -> DackelError:
        return DackelError(
            f"{self._role} must decide by the observation alone, since it plays on from the "
            f"middle of sampled games, but this one {reason}"
        )


def turns_at(step: Step, rows: Array, options: Options) -> Turns:
    observation, mask = step.observation.take(rows, 0), step.action_mask.take(rows, 0)
    return Turns(observation, mask, step.uniform[rows], options=options, history=_no_history)


def _no_history(_: Array) -> NoReturn:
    raise DackelError("an agent that plays in sampled games cannot read turns.history")
