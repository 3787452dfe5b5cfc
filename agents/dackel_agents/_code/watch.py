"""Tells a worker's parent which call of a user's code is running, and by when it must return."""

import ctypes
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

_LONGEST_NAME = 1024
# Imports and weights take their time, however quick the code is afterwards.
BUILDING_SECONDS = 60.0


class Mark(ctypes.Structure):
    """Shared with the parent, so that it can be read after a crash or during a hang."""

    _fields_ = (
        ("suspect", ctypes.c_int),
        ("deadline", ctypes.c_double),
        ("name", ctypes.c_char * _LONGEST_NAME),
    )

    def clear(self) -> None:
        self.suspect, self.deadline, self.name = -1, math.inf, b""


_mark = Mark()


def suspect(who: int, seconds: float | None, name: str = "") -> None:
    """From here on, a crash is laid to `who`, as is taking longer than `seconds`."""
    _mark.suspect, _mark.deadline = who, time.monotonic() + (seconds or math.inf)
    _mark.name = name.encode(errors="replace")[:_LONGEST_NAME]


def acquit() -> None:
    _mark.clear()


def report_to(mark: Mark) -> None:
    global _mark
    _mark = mark


def is_watching() -> bool:
    return _WATCH.get() is not None


class _Watch(NamedTuple):
    time_limit: float | None


_WATCH: ContextVar[_Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching(time_limit: float | None) -> Iterator[None]:
    """Outside of this, `watched` does nothing."""
    token = _WATCH.set(_Watch(time_limit))
    try:
        yield
    finally:
        _WATCH.reset(token)


@contextmanager
def watched(who: str, building: bool = False) -> Iterator[None]:
    """One call of a user's code. Calls within it count as part of it."""
    if (watch := _WATCH.get()) is None:
        yield
        return
    limit, token = watch.time_limit, _WATCH.set(None)
    suspect(0, max(limit, BUILDING_SECONDS) if limit and building else limit, who)
    try:
        yield
    finally:
        acquit()
        _WATCH.reset(token)
