"""The errors that bad input raises."""

import difflib
from collections.abc import Iterable


class DackelError(ValueError):
    """Bad input. The message names the cause, and nothing has changed."""


class IllegalActionError(DackelError):
    """An action that the seat to move may not take."""


def suggest(word: object, known: Iterable[str]) -> str:
    """The nearest known word, or else all of them, as the end of a message."""
    known = list(known)
    nearest = difflib.get_close_matches(str(word).lower(), known, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"


def brief(value: object) -> str:
    """A value, cut short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
