"""Tells a worker's parent which call of a user's code is running, and by when it must return."""

import ctypes
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_LONGEST_NAME = 1024
# Imports and weights take their time, however quick the code is afterwards.
_BUILDING_SECONDS = 60.0


class CurrentCall(ctypes.Structure):
    """Shared with the parent, so that it can be read after a crash or during a hang."""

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
    global _call
    _call = call


def is_watching() -> bool:
    return _LIMIT.get() is not None


@contextmanager
def watching(time_limit: float | None) -> Iterator[None]:
    """Outside of this, `watched` does nothing."""
    token = _LIMIT.set(time_limit or math.inf)
    try:
        yield
    finally:
        _LIMIT.reset(token)


@contextmanager
def watched(who: str, building: bool = False, tag: int = 0) -> Iterator[None]:
    """One call of a user's code, with all calls within it. A crash reports `who` and `tag`."""
    if (limit := _LIMIT.get()) is None:
        yield
        return
    token = _LIMIT.set(None)
    _call.name, _call.tag = who.encode(errors="replace")[:_LONGEST_NAME], tag
    _call.deadline = time.monotonic() + max(limit, _BUILDING_SECONDS * building)
    try:
        yield
    finally:
        _call.clear()
        _LIMIT.reset(token)


class Watched:
    """Stands in for a user's object, and has each of its methods `watched`."""

    def __init__(self, inner: object, who: str, tag: int = 0) -> None:
        self._inner, self._who, self._tag = inner, who, tag

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._inner, name)
        return watched(self._who, tag=self._tag)(found) if callable(found) else found
