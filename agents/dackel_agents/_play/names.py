"""Short names for the seats of a table."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from os.path import commonprefix

from .._neural.checkpoint import CHECKPOINT_NAME

_LONGEST = 22
# A shortened name keeps at most this many letters before the first one that tells it apart.
_LEAD = 13


def seat_names(agents: Sequence[str]) -> tuple[str, ...]:
    """Shorten the agents' names, keeping them distinct. Seats of one agent get their numbers."""
    full = [printable(name) for name in agents]
    short = {name: _shortened(name) for name in full}
    for _ in full:
        alike = {name: [each for each in short if short[each] == short[name]] for name in short}
        short |= {name: _difference(name, group) for name, group in alike.items() if group[1:]}
    names = [short[name] for name in full]
    counts = Counter(names)
    return tuple(
        name if counts[name] == 1 else f"{name} #{seat}" for seat, name in enumerate(names)
    )


def printable(text: str) -> str:
    """Replace control characters, with which a name could fake lines of output."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _shortened(name: str) -> str:
    """Shorten a path to its end, without the usual file name, and other names to both ends."""
    if len(name) > _LONGEST:
        name = name.removesuffix(f"/{CHECKPOINT_NAME}").removesuffix(".safetensors")
    if len(name) <= _LONGEST:
        return name
    head = "" if "/" in name.partition(",")[0] else name[: _LONGEST // 2 - 1]
    return f"{head}...{name[len(head) + 3 - _LONGEST :]}"


def _difference(name: str, group: Collection[str]) -> str:
    """Shorten a name to the part where it first differs from the others in `group`."""
    shared = commonprefix(list(group))  # noqa: RUF071 (letter by letter is what is wanted)
    word = re.split(r"[/\\, ]", shared)[-1]
    start = len(shared) - len(word[-_LEAD:])
    rest = f"...{name[start:]}" if start > 0 else name
    return rest if len(rest) <= _LONGEST else f"{rest[: _LONGEST - 3]}..."
