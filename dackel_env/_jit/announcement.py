"""Tells the user why the first run is slow."""

import sys
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event


class _Announcer(event.Listener):
    def __init__(self) -> None:
        self._said = False

    def on_start(self, what: Any) -> None:
        if not self._said and what.data["dispatcher"].__module__.startswith("dackel"):
            print("Compiling. This happens once, and takes up to a minute.", file=sys.stderr)
            self._said = True

    def on_end(self, what: Any) -> None:
        pass


def announcing_compilation() -> AbstractContextManager[Any]:
    """Numba raises this event only for what is not in its cache."""
    listening: AbstractContextManager[Any] = event.install_listener("numba:compile", _Announcer())
    return listening
