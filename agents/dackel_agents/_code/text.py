"""Resolves the paths that users type, also in the form `file.py:Name`."""

import json
from pathlib import Path
from typing import Any

from dackel_env import DackelError
from dackel_env._base.errors import brief


def keyword_value(text: str) -> Any:
    """A number, `true` or `false` as such, and all else as the text that it is."""
    try:
        value = json.loads(text.lower())
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, int | float) else text


def split_keywords(text: str, folder: Path) -> tuple[str, dict[str, Any]]:
    """The head of `head,key=value,…` and its keywords. An existing file may have such a name."""
    head, keywords = text.strip(), {}
    while "=" in head.rpartition(",")[2] and "," in head and not exists(folder / head):
        head, _, pair = head.rpartition(",")
        key, _, value = pair.partition("=")
        if (key := key.strip()) in keywords:
            raise DackelError(f"the keyword {brief(key)} is given twice in a spec")
        keywords[key] = keyword_value(value.strip())
    return head.strip(), dict(reversed(keywords.items()))


def split_member(text: str, folder: Path) -> tuple[Path | str, str] | None:
    """Split `file.py:Name` or `module:Name` into its two parts. Return None for other text."""
    source, colon, member = text.rpartition(":")
    if colon and member.isidentifier() and source.endswith(".py"):
        if not exists(path := path_from(folder, source)):
            raise DackelError(f"{text!r}: there is no file {path}")
        return path, member
    if colon and all(word.isidentifier() for word in (member, *source.split("."))):
        return source, member
    return None


def path_from(folder: Path, text: str) -> Path:
    """Make a typed path absolute from `folder`. It may use `~` and backslashes."""
    path = Path(text.replace("\\", "/") if not exists(folder / text) else text)
    return (
        folder / (Path.home() / path.relative_to("~") if path.parts[:1] == ("~",) else path)
    ).absolute()


def exists(path: Path) -> bool:
    """Like `Path.exists`, but False for text that cannot be a path, such as a very long one."""
    try:
        return path.exists()
    except (OSError, ValueError):
        return False
