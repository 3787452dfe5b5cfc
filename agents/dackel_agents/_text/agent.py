"""`TextAgent` turns a function from a prompt to a reply into an agent."""

import hashlib
import math
from collections.abc import Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from dackel_env import DackelError, Options, describe_rules, parse_action
from dackel_env._base.arrays import Array
from dackel_env._base.checks import integer
from dackel_env._base.errors import brief
from dackel_env._shared import checked_rows, require_material

from .._core.table import NO_ACTION
from .._core.traits import refuse_to_pay_in_trial
from .._core.turns import Turns, no_legal_action
from . import prompts
from .outcomes import Ask, Asker, Prompt
from .replies import Attempt, Borrower, Replies

MAX_CONCURRENCY = 1000


class _Conversation(NamedTuple):
    """In glimpse mode, the key of a game's last decision and the lines that its round repeats."""

    key: str = ""
    lines: tuple[str, ...] = ()


class _Decision:
    """One row of the turns, and the model's attempts at it."""

    def __init__(self, key: str, context: str, question: str, mask: Array) -> None:
        self.key, self._mask = key, mask
        self.attempts: list[Attempt] = []
        self.finished_reply: str | None = None
        self._first = Prompt(f"{key}-1", context, question)

    @property
    def is_open(self) -> bool:
        """Whether there is a choice, and no reply has named a legal move yet."""
        return self._mask.sum() > 1 and all(each.refusal for each in self.attempts)

    @property
    def action(self) -> int:
        if not self.attempts:
            return int(self._mask.argmax())
        return NO_ACTION if self.is_open else parse_action(self.finished_reply or "")

    def next_prompt(self) -> Prompt:
        if not self.attempts:
            return self._first
        (first,) = self.attempts
        so_far = [self._first.context, first.prompt]
        # An unfinished reply is not quoted, since it may have filled the model's whole context.
        if self.finished_reply is not None:
            so_far.append(prompts.quoted(self.finished_reply))
        request = prompts.second_request(str(first.refusal), self._mask)
        return Prompt(f"{self.key}-2", "\n\n".join(so_far), request)

    def add(self, attempt: Attempt) -> None:
        self.finished_reply = None if attempt.refusal else attempt.reply
        if self.finished_reply is not None:
            attempt = attempt._replace(refusal=prompts.refusal(self.finished_reply, self._mask))
        self.attempts.append(attempt)


class TextAgent(Borrower):
    """An agent that plays by asking a function, such as a call of a language model.

    The prompt holds the rules and the seat's view. In glimpse mode it also holds the round's
    earlier glimpses and replies. If a reply names no legal move, the model is told why and asked
    once more. After that the agent returns the illegal action −1. A forced move costs no call.

    Args:
        ask: Takes a prompt and returns the reply, or None for an empty one. It is called from
            several threads at once. If it raises, it is called again after a pause.
        concurrency: The most calls at a time.
        patience: After this many seconds in which every call has raised, `act` raises a
            `DackelError`. A tournament then stops, and can go on later.
        model: Any text that tells this model and its settings from others. A tournament stores
            each reply under this name, and reuses it only for the same name.
        short_prompt: Whether to send the short rules and the short description of a position.

    Example:
        >>> batch = Batch(3, preset="tiny")
        >>> _ = batch.reset(seed=7)
        >>> agent = TextAgent(lambda prompt: "Final answer: pass", model="always pass")
        >>> agent.act(Turns.from_batch(batch)).tolist()
        [18, 18, 18]
    """

    is_paid = True

    def __init__(
        self,
        ask: Ask,
        concurrency: int = 16,
        patience: float = 60.0,
        *,
        model: str | None = None,
        short_prompt: bool = False,
    ) -> None:
        if not callable(ask):
            raise DackelError(f"ask must be a function from a prompt to a reply, not {brief(ask)}")
        if model is not None and not (isinstance(model, str) and model.strip()):
            raise DackelError(f"model must be a text that names the model, not {brief(model)}")
        concurrency = integer("concurrency", concurrency, 1, MAX_CONCURRENCY)
        self.asker = Asker(ask, concurrency, seconds("patience", patience))
        self._is_short = prompts.is_short(short_prompt)
        # With another prompt a model plays other games, so its stored ones must not count.
        self.model = f"{model}, short prompt" if model and self._is_short else model
        self._conversations: dict[int, _Conversation] = {}
        self.borrow()

    def act(self, turns: Turns) -> Array:
        """Return one action id per row."""
        refuse_to_pay_in_trial()
        if not len(turns):
            return np.zeros(0, np.int64)
        if not (has_move := turns.action_mask.any(-1)).all():
            raise no_legal_action(int(has_move.argmin()))
        rules = describe_rules(turns.options or _options_shown(turns), self._is_short)
        earlier = [self._conversation(turns, row) for row in range(len(turns))]
        decisions = [self._decision(turns, row, rules, each) for row, each in enumerate(earlier)]
        store = self.replies or Replies(None)
        self._ask_open(decisions, store)
        self._ask_open(decisions, store)  # Each refused reply gets a second attempt.

        for row, (decision, seen) in enumerate(zip(decisions, turns.view, strict=True)):
            if decision.attempts and self.replies:
                self.replies.note_said(int(turns.slot[row]), decision.attempts)
            if seen["glimpse"]:
                lines = earlier[row].lines + prompts.worth_recalling(seen, decision.finished_reply)
                self._conversations[int(turns.slot[row])] = _Conversation(decision.key, lines)
        return np.array([decision.action for decision in decisions], np.int64)

    def _ask_open(self, decisions: Sequence[_Decision], store: Replies) -> None:
        open_ones = [decision for decision in decisions if decision.is_open]
        attempts = self.asker.attempts([each.next_prompt() for each in open_ones], store)
        for decision, attempt in zip(open_ones, attempts, strict=True):
            decision.add(attempt)

    def _conversation(self, turns: Turns, row: int) -> _Conversation:
        seen = turns.view[row]
        if not seen["glimpse"] or turns.first[row] or prompts.is_first_of_round(seen):
            return _Conversation()
        return self._conversations.get(int(turns.slot[row]), _Conversation())

    def _decision(self, turns: Turns, row: int, rules: str, earlier: _Conversation) -> _Decision:
        observation, mask = turns.observation[row], turns.action_mask[row]
        # Stored replies are found by this digest, so it must never change.
        digest = hashlib.sha256(observation.tobytes() + mask.tobytes())
        digest.update(f"{float(turns.uniform[row]).hex()} {self.number} {earlier.key}".encode())
        if self._is_short:
            digest.update(b"short")
        context = prompts.introduction(rules, earlier.lines)
        question = prompts.question(observation, mask, self._is_short)
        return _Decision(digest.hexdigest()[:32], context, question, mask)


def seconds(name: str, value: object) -> float:
    """Check that the argument `name` is a positive, finite number."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise DackelError(f"{name} must be a number of seconds above 0, not {brief(value)}")
    return float(value)


def _options_shown(turns: Turns) -> Options:
    """Return the printed game's options, with those settings that the observation holds."""
    require_material(checked_rows(turns.observation), None)
    seen = turns.view[0]
    numbers = {name: int(seen[name]) for name in ("num_players", "goal", "max_look")}
    return Options(**numbers, glimpse=bool(seen["glimpse"]))
