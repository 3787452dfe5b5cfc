"""A mixture in a spec: `mixture,racer=1,[search,budget=16]=2`."""

from collections.abc import Iterable, Iterator
from typing import Any

from dackel_env import DackelError
from dackel_env._base.errors import brief
from dackel_env._base.settings import real_number

from .._code.text import keyword_value

MIXTURE = "mixture"
_MAX_DEPTH = 8


def is_mixture(text: str) -> bool:
    return text.partition(",")[0].strip().lower() == MIXTURE


def read_mixture(text: str) -> tuple[list[tuple[str, float]], dict[str, Any]]:
    """The members' specs with their weights, and the keywords for the seat's memory."""
    members, keywords = [], {}
    for item in [*_items(text)][1:]:
        has_weight = "=" in item and not item.endswith("]")
        name, value = map(str.strip, item.rsplit("=", 1)) if has_weight else (item, "1")
        if name.lower().partition(".")[0] == "memory" and ":" not in name:
            keywords[name] = keyword_value(value)
        else:
            members.append((name[1:-1] if name.startswith("[") else name, weight_of(name, value)))
    if not members:
        raise DackelError("a mixture names its members and their weights: mixture,racer=1,bayes=2")
    return members, keywords


def write_mixture(members: Iterable[tuple[str, float]]) -> str:
    items = (
        f"[{spec}]={weight!r}" if {*",=["} & {*spec} else f"{spec}={weight!r}"
        for spec, weight in members
    )
    return ",".join([MIXTURE, *(item.removesuffix(".0") for item in items)])


def weight_of(member: object, value: object) -> float:
    try:
        return real_number(value)
    except DackelError as error:
        raise DackelError(
            f"the weight of {brief(member)} in a mixture: {error}. A member with keywords of its "
            "own stands in brackets, as in mixture,[champion,greedy=true]=2"
        ) from None


def _items(text: str) -> Iterator[str]:
    """What stands between the commas outside of brackets."""
    depth = start = 0
    for place, letter in enumerate(text + ","):
        depth += (letter == "[") - (letter == "]")
        if not 0 <= depth <= _MAX_DEPTH:
            break
        if letter == "," and not depth:
            yield text[start:place].strip()
            start = place + 1
    if depth:
        raise DackelError(f"the brackets of {brief(text)} do not pair up, or nest too deeply")
