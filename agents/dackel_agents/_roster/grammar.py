"""The syntax of a spec. This module reads and writes text, and knows no files and no agents.

    spec   = head {"," key "=" value}  |  "mixture" {"," member ["=" weight]}
    member = head  |  "[" spec "]"
    value  = JSON  |  "[" spec "]"  |  any other text, which stays as it was typed

A head or value that begins with a quote, bracket or brace reaches to the matching one, so it may
hold commas. No message here quotes a value, since that could be a key to a paid service.
"""

import json
import re
from collections.abc import Iterable
from typing import Any, Self

from dackel_env import DackelError
from dackel_env._base.errors import brief

MIXTURE = "mixture"
_MAX_DEPTH = 16
_TOKEN = re.compile(r"\S")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"', re.DOTALL)
_HOW_TO_QUOTE = 'A text with a comma stands in double quotes, as in note="a, b"'


class Number(float):
    """A float whose `str` is the text that it was read from, such as `3.10` or `1e5`."""

    _text: str

    @classmethod
    def read(cls, text: str) -> Self | float:
        """Return a plain float wherever that prints as `text` anyway."""
        if repr(float(text)) == text:
            return float(text)
        number = cls(text)
        number._text = text
        return number

    def __str__(self) -> str:
        return self._text


def split_items(text: str) -> list[str]:
    """Split at the commas that stand outside of quotes and brackets."""
    items, start, position, depth, previous = [], 0, 0, 0, ","
    while token := _TOKEN.search(text, position):
        letter, position = token[0], token.end()
        starts_value = previous in ",=" or (depth > 0 and previous in "[{:")
        if letter == '"' and starts_value:
            if not (quoted := _QUOTED.match(text, token.start())):
                raise DackelError("a quote in the spec is never closed")
            position = quoted.end()
        elif letter in "[{" and (starts_value or depth):
            depth += 1
            if depth > _MAX_DEPTH:
                raise DackelError(f"the spec's brackets nest more than {_MAX_DEPTH} deep")
        elif letter in "]}" and depth:
            depth -= 1
        elif letter == "," and not depth:
            items.append(text[start : token.start()].strip())
            start = position
        previous = letter
    if depth:
        raise DackelError("the brackets of the spec do not pair up")
    return [*items, text[start:].strip()]


def without_brackets(text: str) -> str:
    """Return the spec inside `[spec]`, and any other text as it is."""
    return text[1:-1].strip() if text.startswith("[") and text.endswith("]") else text


def read_keywords(items: Iterable[str]) -> dict[str, Any]:
    """Read items of the form `key=value`."""
    keywords: dict[str, Any] = {}
    for item in items:
        key, equals, text = (part.strip() for part in item.partition("="))
        if not (key and equals):
            raise DackelError(f"each comma in a spec is followed by key=value. {_HOW_TO_QUOTE}")
        value = read_value(text)
        if _is_list_without_quotes(text, value):
            raise DackelError(
                f'the value of {brief(key)} is no JSON list. Write it as ["a","b"], and in a shell '
                "put single quotes around the whole spec, so that the double quotes arrive"
            )
        if write_value(keywords.setdefault(key, value)) != write_value(value):
            raise DackelError(f"the keyword {brief(key)} is given twice in a spec")
    return keywords


def read_value(text: str) -> Any:
    """Return what `text` means as JSON, or else the text itself. `True` counts as `true`."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return json.loads(text, parse_float=Number.read, parse_constant=str)
    except ValueError:
        return text


def write_value(value: Any) -> str:
    """Return the text that `read_keywords` reads as `value`, with quotes only where needed."""
    return value if isinstance(value, str) and _needs_no_quotes(value) else _as_json(value)


def _is_list_without_quotes(text: str, value: Any) -> bool:
    """Whether this is like `[a,b]`, which is what a shell leaves of `["a","b"]`."""
    if value != text or without_brackets(text) == text:
        return False
    head, *others = split_items(without_brackets(text))
    return bool(others) and head.lower() != MIXTURE and not all("=" in each for each in others)


def _needs_no_quotes(text: str) -> bool:
    """Whether the text is read back as itself, both in an outer spec and in a nested one."""
    item, nested = f"key={text}", f"[key={text},]"
    try:
        return (
            text == text.strip()
            and split_items(item) == [item]
            and split_items(nested) == [nested]
            and read_value(text) == text
            and not _is_list_without_quotes(text, text)
        )
    except DackelError:
        return False


def _as_json(value: Any) -> str:
    """Like `json.dumps`, but without spaces, and a `Number` keeps its spelling."""
    if isinstance(value, Number):
        return str(value)
    if isinstance(value, list | tuple):
        return "[" + ",".join(_as_json(each) for each in value) + "]"
    if isinstance(value, dict):
        pairs = (f"{_as_json(str(key))}:{_as_json(each)}" for key, each in value.items())
        return "{" + ",".join(pairs) + "}"
    return json.dumps(value, default=str, ensure_ascii=False)
