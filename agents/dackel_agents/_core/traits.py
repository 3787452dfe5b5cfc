"""The one place that decides what an agent is like, such as whether it has a memory."""

from contextvars import ContextVar
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dackel_env import Batch, DackelError, Options
from dackel_env._base.arrays import Array

from .mixture import members_of
from .outage import OutageError
from .table import AgentError, Table, any_legal
from .turns import Turns

_TRIAL_GAMES = 32
_IS_ON_TRIAL: ContextVar[bool] = ContextVar("is_on_trial", default=False)


class Traits:
    """Says what an agent is like in one game.

    What the agent declares, in an attribute of the same name, is believed. For anything else it
    plays some whole games, once. So pass an instance that is not in the middle of a game.
    """

    def __init__(self, agent: Any, options: Options) -> None:
        self._agent, self._options = agent, options

    @property
    def is_paid(self) -> bool:
        """Whether its decisions cost money, as a language model's do. The trial never pays."""
        declared = self._declared("is_paid")
        return self._trial.is_paid if declared is None else declared

    @property
    def has_memory(self) -> bool:
        """Whether it may remember the earlier turns of a game."""
        declared = _declared_memory(self._agent, self._options)
        if declared is not None:
            return declared
        return has_memory(self._agent, self._trial.fields_read, self._options)

    @property
    def reads_history(self) -> bool:
        """Whether it reads `turns.history`."""
        declared = self._declared("reads_history")
        return "history" in self._trial.fields_read if declared is None else declared

    @property
    def has_own_randomness(self) -> bool:
        """Whether it answers the same turns differently when it is asked again."""
        declared = self._declared("has_own_randomness")
        return self._trial.answers_differ if declared is None else declared

    def refuse_memory(self, role: str, purpose: str) -> None:
        """Raise an error unless the agent can be asked about any decision alone, at no cost.

        The message calls the agent `role`, and says that this is needed `purpose`.
        """
        declared = _declared_memory(self._agent, self._options)
        if self._declared("is_paid") or (declared is None and self.is_paid):
            raise DackelError(f"{role} cannot be a language model {purpose}: it is asked too often")
        if declared is False:
            return
        if declared:
            cause = "has a memory"
        elif self.has_memory:
            cause = (
                "has a memory, since it reads turns.slot or turns.first. "
                "If it keeps nothing, let it say has_memory = False"
            )
        elif self.has_own_randomness:
            cause = (
                "answers the same turns differently, so it cannot be told whether it has a memory. "
                "Let it take its random numbers from turns.uniform, or say has_memory = False"
            )
        else:
            return
        raise DackelError(f"{role} must decide without a memory {purpose}, but this one {cause}")

    def _declared(self, trait: str) -> bool | None:
        """A mixture has a trait if any member says so, and lacks it only if all say that."""
        said = [getattr(member, trait, None) for member, _ in members_of(self._agent)]
        if any(said):
            return True
        return None if None in said else False

    @cached_property
    def _trial(self) -> "_Findings":
        token = _IS_ON_TRIAL.set(True)
        try:
            return _try_out(self._agent, self._options)
        except _WouldPayError:
            # Nothing can be learned about a paid agent for free, so the worst is assumed.
            return _Findings({"slot", "first", "history"}, answers_differ=True, is_paid=True)
        except AgentError as error:
            # The trial's seat and seed would mean nothing to the user.
            raise AgentError(error.cause) from error.__cause__
        finally:
            _IS_ON_TRIAL.reset(token)


def has_memory(agent: Any, fields_read: set[str], options: Options) -> bool:
    """Decide whether an agent has a memory, given the fields of `Turns` that it was seen to read.

    Without `slot` or `first` an agent cannot tell one game from another, and so remembers none.
    """
    declared = _declared_memory(agent, options)
    return bool(fields_read & {"slot", "first"}) if declared is None else declared


def refuse_to_pay_in_trial() -> None:
    """A paid agent calls this before it pays, so that a trial is free even if it is wrapped."""
    if _IS_ON_TRIAL.get():
        raise _WouldPayError


def _declared_memory(agent: Any, options: Options) -> bool | None:
    declared = getattr(agent, "has_memory", None)
    if declared:
        return True
    # In glimpse mode, an agent that says that it has no memory may still add up the glimpses.
    return None if declared is None or options.glimpse else False


class _WouldPayError(OutageError):
    """Ends a trial. A table lets an outage through, without blaming the agent for it."""


class _Findings(NamedTuple):
    fields_read: set[str]
    answers_differ: bool
    is_paid: bool = False


class _Recorder:
    """Plays as its agent does, and keeps each question with its answer."""

    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self.asked: list[tuple[Turns, Any]] = []

    def act(self, turns: Turns) -> Any:
        if getattr(self._agent, "is_paid", False):
            raise _WouldPayError
        _ = turns.round  # It is read now, so that the turns can be asked again later.
        # The agent gets a copy, since it may write into its turns.
        copy = turns.take(slice(None))
        if hasattr(self._agent, "act"):
            answer = self._agent.act(copy)
        else:
            answer = np.argmax(self._agent.probabilities(copy), 1)
        self.asked.append((turns, np.array(answer, object)))
        return answer


class _RandomOpponent:
    def act(self, turns: Turns) -> Array:
        return any_legal(turns.action_mask, turns.uniform)


def _try_out(agent: Any, options: Options) -> _Findings:
    """Play whole games against random opponents, and then ask the same questions again."""
    recorder = _Recorder(agent)
    opponents = [_RandomOpponent()] * (options.num_players - 1)
    table = Table(Batch(_TRIAL_GAMES, options, autoreset=False), [recorder, *opponents], True)
    table.reset(seed=0)
    for _ in table.play_out():
        pass
    fields_read, asked = table.fields_read[0], recorder.asked
    if not has_memory(agent, fields_read, options):
        # The reverse order also exposes an agent that counts its calls.
        asked = asked[::-1]
    again = _Recorder(agent)
    for turns, answer in asked:
        again.act(turns)
        if not np.array_equal(answer, again.asked[-1][1]):
            return _Findings(fields_read, answers_differ=True)
    return _Findings(fields_read, answers_differ=False)
