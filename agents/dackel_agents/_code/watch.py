"""Lets a worker's parent see which call of a user's code is running, and when it times out."""

import ctypes
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_LONGEST_NAME = 1024
# Building an agent gets at least this long, since imports and weights are slow to load.
_BUILDING_SECONDS = 60.0


class CurrentCall(ctypes.Structure):
    """The running call, in shared memory, so that the parent can read it after a crash or hang."""

    _fields_ = (
        ("name", ctypes.c_char * _LONGEST_NAME),
        ("tag", ctypes.c_int),
        ("deadline", ctypes.c_double),
    )

    def clear(self) -> None:
        self.name, self.deadline = b"", math.inf


_call = CurrentCall()
# The seconds that one call may take, or None while calls are not watched.
_LIMIT: ContextVar[float | None] = ContextVar("limit", default=None)


def report_to(call: CurrentCall) -> None:
    """Make this process record its running call in `call`."""
    global _call
    _call = call


def is_watching() -> bool:
    return _LIMIT.get() is not None


@contextmanager
def watching(time_limit: float | None) -> Iterator[None]:
    """Within this block, `watched` calls are recorded, and each may take `time_limit` seconds."""
    token = _LIMIT.set(time_limit or math.inf)
    try:
        yield
    finally:
        _LIMIT.reset(token)


@contextmanager
def watched(who: str, building: bool = False, tag: int = 0) -> Iterator[None]:
    """Record this block as one call of a user's code. A crash or timeout reports `who` and `tag`.

    Nested calls count as part of it. Outside of `watching` it does nothing.
    """
    if (limit := _LIMIT.get()) is None:
        yield
        return
    token = _LIMIT.set(None)
    _call.name, _call.tag = who.encode(errors="replace")[:_LONGEST_NAME], tag
    _call.deadline = time.monotonic() + (max(limit, _BUILDING_SECONDS) if building else limit)
    try:
        yield
    finally:
        _call.clear()
        _LIMIT.reset(token)


class Watched:
    """A proxy for a user's object, which runs each of its methods under `watched`."""

    def __init__(self, inner: object, who: str, tag: int = 0) -> None:
        self._inner, self._who, self._tag = inner, who, tag

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._inner, name)
        return watched(self._who, tag=self._tag)(found) if callable(found) else found
