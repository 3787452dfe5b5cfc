"""The words of a spec: paths, `file.py:Name`, and keywords' values."""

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
    """The file or module of `file.py:Name` or `module:Name`, and the name."""
    source, colon, member = text.rpartition(":")
    if colon and member.isidentifier() and source.endswith(".py"):
        if not exists(path := path_from(folder, source)):
            raise DackelError(f"{text!r}: there is no file {path}")
        return path, member
    if colon and all(word.isidentifier() for word in (member, *source.split("."))):
        return source, member
    return None


def path_from(folder: Path, text: str) -> Path:
    path = Path(text.replace("\\", "/") if not exists(folder / text) else text)
    return (
        folder / (Path.home() / path.relative_to("~") if path.parts[:1] == ("~",) else path)
    ).absolute()


def exists(path: Path) -> bool:
    try:
        return path.exists()
    except (OSError, ValueError):
        return False
