"""The replies that an agent has paid for, kept in a file as they arrive."""

import json
import threading
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, TypeVar

from dackel_env import DackelError
from dackel_env._base.formats import Format

from .._core.outage import OutageError

FORMAT = Format("dackel-reply", "stored reply")
Built = TypeVar("Built")


class Reply(NamedTuple):
    """What one call gave. The tokens are None where the service does not count them."""

    text: str
    input_tokens: int | None = None
    output_tokens: int | None = None


class Attempt(NamedTuple):
    prompt: str
    """Without the rules and the earlier conversation, which every prompt begins with."""
    reply: str
    refusal: str | None = None
    """Why the reply was not played."""


class Replies:
    """The store of one entrant, for all its instances. Without a path it lasts as long as it does.

    The file has a line of JSON for each call, and is only ever appended to.
    """

    def __init__(self, path: Path | None) -> None:
        self.path, self.is_used = path, False
        self._found: dict[str, tuple[str, Reply]] = {}
        self._paid: list[Reply] = []
        self._said: dict[int, list[Attempt]] = {}
        self._lock = threading.Lock()
        if path and path.exists():
            self._read(path)

    def lend_to(self, build: Callable[[], Built]) -> Built:
        """Every `TextAgent` that `build` makes or returns keeps its replies here."""
        borrowers: list[Borrower] = []
        token = _LENT.set((self, borrowers))
        try:
            agent = build()
            if isinstance(agent, Borrower) and agent not in borrowers:
                agent.borrow()
            return agent
        finally:
            _LENT.reset(token)

    def find(self, key: str) -> tuple[str, Reply] | None:
        """The prompt and its reply."""
        return self._found.get(key)

    def add(self, key: str, prompt: str, reply: Reply) -> None:
        content = FORMAT.header | {"key": key, "prompt": prompt} | reply._asdict()
        with self._lock:
            try:
                if self.path:
                    _append(self.path, json.dumps(content).encode())
            except OSError as error:  # A full disk is not the agent's fault either.
                raise OutageError(
                    f"cannot store a reply in {self.path}: {error.strerror}"
                ) from None
            self._note(key, prompt, reply)

    def note_said(self, slot: int, exchanges: list[Attempt]) -> None:
        self._said.setdefault(slot, []).extend(exchanges)

    def take_said(self) -> dict[int, list[Attempt]]:
        """By slot, since it was last taken."""
        said, self._said = self._said, {}
        return said

    def usage(self) -> dict[str, int | None]:
        """Of all calls that were ever answered."""
        usage: dict[str, int | None] = {"calls": len(self._paid)}
        for name in ("input_tokens", "output_tokens"):
            counts = [count for reply in self._paid if (count := getattr(reply, name)) is not None]
            usage[name] = sum(counts) if counts else None
        return usage

    def _note(self, key: str, prompt: str, reply: Reply) -> None:
        self._found.setdefault(key, (prompt, reply))
        self._paid.append(reply)

    def _read(self, path: Path) -> None:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    content = json.loads(line)
                except (ValueError, RecursionError):
                    continue  # Its writer was killed halfway, so that one call is made again.
                match FORMAT.read(content, place := f"line {number} of {path}"):
                    case {
                        "key": str(key),
                        "prompt": str(prompt),
                        "text": str(text),
                        "input_tokens": int() | None as read,
                        "output_tokens": int() | None as written,
                    }:
                        self._note(key, prompt, Reply(text, read, written))
                    case _:
                        raise DackelError(f"{place} is damaged; delete it to have it asked again")


class Borrower:
    """An agent that uses the store which is being lent while it is made, if there is one."""

    replies: Replies | None = None
    number = 0
    """Tells apart the borrowers within one agent, such as the members of a mixture."""

    def borrow(self) -> None:
        if lent := _LENT.get():
            self.replies, borrowers = lent
            self.replies.is_used, self.number = True, len(borrowers)
            borrowers.append(self)


_LENT: ContextVar[tuple[Replies, list[Borrower]] | None] = ContextVar("lent", default=None)


def _append(path: Path, line: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        is_torn = file.read() not in (b"", b"\n")
        file.write(b"\n" * is_torn + line + b"\n")
