"""The errors that bad input raises."""

import difflib
from collections.abc import Iterable


class DackelError(ValueError):
    """Raised for bad input. The message names the cause, and the call has changed nothing."""


class IllegalActionError(DackelError):
    """Raised for an action that the seat to move may not take. The game stays as it was."""


def suggest(word: object, known: Iterable[str]) -> str:
    """Return the end of an error message: the closest known word, or else a list of all of them."""
    known = list(known)
    nearest = difflib.get_close_matches(str(word).lower(), known, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"


def brief(value: object) -> str:
    """Return the `repr` of a value, cut short enough for an error message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
