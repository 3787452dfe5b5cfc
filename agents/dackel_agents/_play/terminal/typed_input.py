"""Reads the moves and the answers to probes that a person types, and explains any refusal."""

import re
from contextlib import suppress

from dackel_env import Action, DackelError, parse_action
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMAL_NAMES, ANIMALS, HIDE, PASS

# This matches an animal's name with an optional count before it, as in "2 cats" or "2x cat".
_COUNTED = re.compile(r"(?:(\d{1,2}) *[x×*]? *)?([^\W\d_]+)[\s,;.]*")


def offer(mask: Array) -> str:
    """Return a prompt that lists the kinds of move that `mask` allows."""
    choices = {
        "an animal's name or number": mask[:HIDE].any(),
        "hide ANIMAL": mask[HIDE:PASS].any(),
        "extra": mask[Action.EXTRA],
        "joker": mask[Action.JOKER],
        "pass": mask[Action.PASS],
    }
    return f"Your move ({', '.join(words for words, legal in choices.items() if legal)}):"


def read_move(text: str, mask: Array) -> int:
    """Return the action that the text names, or raise a `DackelError` if it is not legal."""
    try:
        action = int(parse_action(text))
    except DackelError:
        raise DackelError(f"I did not understand {text[:40]!r}.") from None
    if mask[action]:
        return action
    if action >= PASS:
        raise DackelError(f"You cannot play {Action(action).name.lower()} now.")
    if mask[action % ANIMALS]:
        raise DackelError("You hold no hide card.")
    raise DackelError(f"You have no {ANIMAL_NAMES[action % ANIMALS]} to lay.")


def read_animals(text: str) -> list[int]:
    """Read a text such as "2 cats, dog" as [3, 3, 0]. A number is a count, never an animal."""
    if rest := _COUNTED.sub("", text).strip():
        raise DackelError(f"I did not understand {rest[:40]!r}: a count goes before its animal.")
    pairs = _COUNTED.findall(text.lower())
    return [each for count, word in pairs for each in [_animal(word)] * int(count or 1)]


def _animal(word: str) -> int:
    # Plurals such as "cats", "mice", "Katzen" and "Hunde" are accepted too.
    for name in (word, word[:-1], word.replace("mice", "mouse")):
        with suppress(DackelError):
            if (action := int(parse_action(name))) < ANIMALS:
                return action
    raise DackelError(f"{word[:40]!r} is no animal.")
