"""The store that keeps every reply of a language model in a file, as soon as it arrives."""

import json
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, TypeVar

from dackel_env import DackelError
from dackel_env._base.files import append_line, write_file
from dackel_env._base.formats import Content, Format

from .._core.outage import OutageError

Built = TypeVar("Built")
Models = tuple[str | None, ...]
"""The name of each language model within one agent, or None for a model without a name."""

_OLD_CUT_OFF_MARK = " [cut off at the limit of tokens]"


def _add_models_and_finish_reason(content: Content) -> Content:
    """Version 1 named no model, and marked a reply that was cut off at the end of its text."""
    text = str.removesuffix(content["text"], _OLD_CUT_OFF_MARK)
    reason = None if text == content["text"] else "length"
    return content | {"models": [None], "text": text, "finish_reason": reason}


FORMAT = Format("dackel-reply", "stored reply", upgrades=(_add_models_and_finish_reason,))


class Reply(NamedTuple):
    """The result of one call. A field is None if the service does not report it."""

    text: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    finish_reason: str | None = None


class StoredCall(NamedTuple):
    """One line of the store."""

    key: str
    """The key identifies the decision, and which of its two attempts this call was."""
    prompt: str
    reply: Reply
    models: Models

    def line(self) -> bytes:
        about = {"key": self.key, "models": self.models, "prompt": self.prompt}
        return json.dumps(FORMAT.header | about | self.reply._asdict()).encode() + b"\n"


class Attempt(NamedTuple):
    """One question to a model and its outcome, as a game's record keeps it."""

    prompt: str
    """The prompt is kept without the rules and the earlier conversation that precede it."""
    reply: str | None
    """The reply is None if the service gave none."""
    refusal: str | None = None
    """If the reply was not played, this sentence says why."""


class Replies:
    """Stores the calls of all instances of one agent: in a file, or without a path in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.models: Models = ()
        self.calls: list[StoredCall] = []
        self._by_key: dict[str, list[StoredCall]] = {}
        self._said: dict[int, list[Attempt]] = {}
        self._lock = threading.Lock()
        if path and path.exists():
            for call in _read(path):
                self._remember(call)

    def lend_to(self, build: Callable[[], Built]) -> Built:
        """Call `build`, and make each `TextAgent` that it creates or returns use this store."""
        borrowers: list[Borrower] = []
        token = _LENT.set((self, borrowers))
        try:
            agent = build()
            if isinstance(agent, Borrower) and agent not in borrowers:
                agent.borrow()
        finally:
            _LENT.reset(token)
        self.models = tuple(borrower.model for borrower in borrowers)
        return agent

    def find(self, key: str) -> list[StoredCall]:
        """Return all calls with this key, oldest first. Some of them may have been aborted."""
        return self._by_key.get(key, [])

    def add(self, key: str, prompt: str, reply: Reply) -> None:
        call = StoredCall(key, prompt, reply, self.models)
        with self._lock:
            try:
                if self.path:
                    self.path.parent.mkdir(parents=True, exist_ok=True)
                    append_line(self.path, call.line())
            except OSError as error:
                # An outage stops the tournament without blaming the agent for a full disk.
                raise OutageError(
                    f"cannot store a reply in {self.path}: {error.strerror}"
                ) from None
            self._remember(call)

    def note_said(self, slot: int, attempts: list[Attempt]) -> None:
        """Keep a decision's attempts until the tournament takes them for the game's record."""
        self._said.setdefault(slot, []).extend(attempts)

    def take_said(self) -> dict[int, list[Attempt]]:
        """Return each slot's attempts since the last call of this method."""
        said, self._said = self._said, {}
        return said

    def usage(self) -> dict[str, int | None]:
        """Count the stored calls and their tokens, whether or not their replies were played."""
        usage: dict[str, int | None] = {"calls": len(self.calls)}
        for name in ("input_tokens", "output_tokens"):
            counts = [getattr(call.reply, name) for call in self.calls]
            reported = [count for count in counts if count is not None]
            usage[name] = sum(reported) if reported else None
        return usage

    def _remember(self, call: StoredCall) -> None:
        self.calls.append(call)
        self._by_key.setdefault(call.key, []).append(call)


class Borrower:
    """An agent that uses the store whose `lend_to` is running while the agent is created."""

    model: str | None = None
    replies: Replies | None = None
    number = 0
    """The number tells apart the borrowers within one agent, such as a mixture's members."""

    def borrow(self) -> None:
        if lent := _LENT.get():
            self.replies, borrowers = lent
            self.number = len(borrowers)
            borrowers.append(self)


_LENT: ContextVar[tuple[Replies, list[Borrower]] | None] = ContextVar("lent", default=None)


def claim_replies(path: Path, models: Models, is_vouched_for: bool) -> None:
    """Raise an error unless the replies in a file are known to come from these models.

    Replies that name no model are accepted only if `is_vouched_for`. They then get these names.
    """
    calls = Replies(path).calls
    stored = {call.models for call in calls}
    for names in stored:
        if any(names) and names != models:
            raise DackelError(
                f"{path} holds the replies of {_listed(names)}, but the agent is now "
                f"{_listed(models)}. Choose another place for the output"
            )
    if all(all(names) for names in stored):
        return
    if not is_vouched_for:
        raise DackelError(
            f"the replies in {path} do not say which model gave them. If it is the same model as "
            "now, add reuse_replies=True (--reuse-replies); otherwise choose another folder. "
            'With TextAgent(ask, model="name and settings"), replies carry that name'
        )
    if any(models) and stored != {models}:
        write_file(path, b"".join(call._replace(models=models).line() for call in calls))


def _listed(models: Models) -> str:
    return " and ".join(repr(name) if name else "a model without a name" for name in models)


def _read(path: Path) -> Iterator[StoredCall]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                content = json.loads(line)
            except (ValueError, RecursionError):
                continue  # The process was killed while writing this line, so the call is repeated.
            place = f"line {number} of {path}"
            match FORMAT.read(content, place):
                case {
                    "key": str(key),
                    "models": [*models],
                    "prompt": str(prompt),
                    "text": str(text),
                    "input_tokens": int() | None as read,
                    "output_tokens": int() | None as written,
                    "finish_reason": str() | None as reason,
                } if all(isinstance(name, str | None) for name in models):
                    yield StoredCall(key, prompt, Reply(text, read, written, reason), (*models,))
                case _:
                    raise DackelError(f"{place} is damaged; delete it to have it asked again")
