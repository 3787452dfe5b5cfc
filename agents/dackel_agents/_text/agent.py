"""An agent made of a function from a prompt to a reply."""

import hashlib
import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import NamedTuple

import numpy as np

from dackel_env import DackelError, Options, describe, describe_rules, parse_action
from dackel_env._base.arrays import Array
from dackel_env._base.checks import integer
from dackel_env._base.errors import brief
from dackel_env._shared import checked_rows, require_material

from .._core.table import NO_ACTION
from .._core.traits import refuse_to_pay_in_trial
from .._core.turns import Turns, no_legal_action
from . import prompts
from .calls import Calls
from .replies import Attempt, Borrower, Replies, Reply

MAX_CONCURRENCY = 1000


class _Conversation(NamedTuple):
    """A game's round so far, in glimpse mode."""

    key: str = ""
    lines: tuple[str, ...] = ()


class _Question(NamedTuple):
    key: str
    """Names the decision. It is the same in any batch, and with any wording of the prompt."""
    introduction: str
    observation: Array
    mask: Array


class TextAgent(Borrower):
    """Plays by asking a function, such as a call of a language model.

    The prompt holds the rules and the seat's view. In glimpse mode it also holds the round's
    earlier glimpses and replies. A reply that gives no legal move is asked for once more, with the
    reason, and is then the illegal action −1. A move without an alternative costs no call.

    In a tournament, each reply is stored as it arrives, and is never asked for again.

    Args:
        ask: Takes a prompt and returns the reply. It is called from several threads at once. If it
            raises, it is called again after a pause. None counts as an empty reply.
        concurrency: The most calls at a time.
        patience: After this many seconds in which every call has raised, `act` raises a
            `DackelError`. A tournament then stops, and can go on later.

    Example:
        >>> batch = Batch(3, preset="tiny")
        >>> step = batch.reset(seed=7)
        >>> turns = Turns(step.observation, step.action_mask, step.uniform, options=batch.options)
        >>> TextAgent(lambda prompt: "Final answer: pass").act(turns).tolist()
        [18, 18, 18]
    """

    is_paid = True

    def __init__(
        self,
        ask: Callable[[str], str | Reply | None],
        concurrency: int = 16,
        patience: float = 60.0,
    ) -> None:
        if not callable(ask):
            raise DackelError(f"ask must be a function from a prompt to a reply, not {brief(ask)}")
        self.ask = ask
        self.concurrency = integer("concurrency", concurrency, 1, MAX_CONCURRENCY)
        self.patience = seconds("patience", patience)
        self._conversations: dict[int, _Conversation] = {}
        self.borrow()

    def act(self, turns: Turns) -> Array:
        """One action id per row."""
        refuse_to_pay_in_trial()
        if not len(turns):
            return np.zeros(0, np.int64)
        if not (has_move := turns.action_mask.any(-1)).all():
            raise no_legal_action(int(has_move.argmin()))
        rules = describe_rules(turns.options or _options_shown(turns))
        earlier = [self._conversation(turns, row) for row in range(len(turns))]
        questions = [self._question(turns, row, rules, each) for row, each in enumerate(earlier)]

        # Rows of the same decision share a call, so that the store has one reply for it.
        open_ones = {question.key: question for question in questions if question.mask.sum() > 1}
        calls, replies = Calls(self.concurrency, self.patience), self.replies or Replies(None)
        jobs = [partial(self._exchanges, each, calls, replies) for each in open_ones.values()]
        answers = dict(zip(open_ones, calls.run(jobs), strict=True))

        actions = np.empty(len(turns), np.int64)
        for row, (question, seen) in enumerate(zip(questions, turns.view, strict=True)):
            exchanges = answers.get(question.key, [])
            actions[row] = _action(exchanges[-1]) if exchanges else question.mask.argmax()
            if exchanges and self.replies:
                replies.note_said(int(turns.slot[row]), exchanges)
            if seen["glimpse"]:
                lines = earlier[row].lines + prompts.worth_recalling(seen, exchanges)
                self._conversations[int(turns.slot[row])] = _Conversation(question.key, lines)
        return actions

    def _conversation(self, turns: Turns, row: int) -> _Conversation:
        seen = turns.view[row]
        if not seen["glimpse"] or turns.first[row] or prompts.is_first_of_round(seen):
            return _Conversation()
        return self._conversations.get(int(turns.slot[row]), _Conversation())

    def _question(self, turns: Turns, row: int, rules: str, earlier: _Conversation) -> _Question:
        observation, mask = turns.observation[row], turns.action_mask[row]
        # Stored replies are found by this digest, so it must never change.
        digest = hashlib.sha256(observation.tobytes() + mask.tobytes())
        digest.update(f"{float(turns.uniform[row]).hex()} {self.number} {earlier.key}".encode())
        introduction = prompts.introduction(rules, earlier.lines)
        return _Question(digest.hexdigest()[:32], introduction, observation, mask)

    def _exchanges(self, question: _Question, calls: Calls, replies: Replies) -> list[Attempt]:
        def exchange(attempt: int, before: str, prompt: str) -> Attempt:
            key = f"{question.key}-{attempt}"
            if not (found := replies.find(key)):
                answer = calls.persist(partial(self.ask, f"{before}\n\n{prompt}"))
                replies.add(key, *(found := (prompt, _as_reply(answer))))
            prompt, reply = found
            return Attempt(prompt, reply.text, prompts.refusal(reply.text, question.mask))

        position = describe(question.observation, question.mask)
        first = exchange(1, question.introduction, f"{position}\n\n{prompts.REQUEST}")
        if not first.refusal:
            return [first]
        so_far = f"{question.introduction}\n\n{first.prompt}\n\n{prompts.quoted(first.reply)}"
        return [first, exchange(2, so_far, prompts.second_request(first.refusal, question.mask))]


def seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise DackelError(f"{name} must be a number of seconds above 0, not {brief(value)}")
    return float(value)


def _as_reply(answer: object) -> Reply:
    if answer is None or isinstance(answer, str):
        answer = Reply(answer or "")
    if not isinstance(answer, Reply):
        raise DackelError(f"ask must return a text or None, not a {type(answer).__name__}")
    # A reply may break off in the middle of a character, which no file or request could hold.
    return answer._replace(text=answer.text.encode(errors="replace").decode())


def _action(exchange: Attempt) -> int:
    return NO_ACTION if exchange.refusal else parse_action(exchange.reply)


def _options_shown(turns: Turns) -> Options:
    """The printed game, with the settings that an observation holds."""
    require_material(checked_rows(turns.observation), None)
    seen = turns.view[0]
    numbers = {name: int(seen[name]) for name in ("num_players", "goal", "max_look")}
    return Options(**numbers, glimpse=bool(seen["glimpse"]))
