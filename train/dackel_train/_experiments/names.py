"""What a setting is called: exactly in its label, and readably in its folder's name."""

import json
import re
import zlib
from typing import Any

_LONGEST_NAME = 100


def as_cell(value: Any) -> Any:
    """A list or a mapping as compact JSON, which a table can hold and group by."""
    return _as_json(value) if isinstance(value, list | dict) else value


def label_of(values: dict[str, Any]) -> str:
    texts = (f"{key}={v if isinstance(v, str) else _as_json(v)}" for key, v in values.items())
    return ",".join(texts) or "base"


def short_label(values: dict[str, Any]) -> str:
    """For a legend. It leaves out brackets and most of a path, so two may be alike."""
    return ", ".join(f"{key}={_briefly(value)}" for key, value in values.items()) or "base"


def folder_name(values: dict[str, Any]) -> str:
    """Safe on every system and in an agent's spec. A checksum stands for whatever is left out."""
    name = re.sub(r"[^\w.=+-]+", "_", short_label(values), flags=re.ASCII)
    if len(name) <= _LONGEST_NAME and all(map(_survives, [*values, *values.values()])):
        return name
    return f"{name[: _LONGEST_NAME - 9]}-{zlib.crc32(label_of(values).encode()):08x}"


def without_folders(spec: str) -> str:
    """Only the last folder of a path is kept, since it may be a run's name."""
    return re.sub(r"(?:[^,=]*[/\\])?([^,=/\\]+[/\\])", r"\1", spec)


def _briefly(value: Any) -> str:
    if isinstance(value, dict):
        is_even = all(type(each) is float and each == 1 for each in value.values())
        pairs = (f"{without_folders(key)}-{_briefly(each)}" for key, each in value.items())
        return "+".join(map(without_folders, value) if is_even else pairs) or "default"
    if isinstance(value, list):
        return "+".join(map(_briefly, value))
    return without_folders(value) if isinstance(value, str) else _as_json(value)


def _survives(value: Any) -> bool:
    """Whether `_briefly` keeps all of it, even where a file system ignores case."""
    parts = value if isinstance(value, list) else [value]
    if isinstance(value, dict):
        parts = [*value, *value.values()]
    texts = (part if isinstance(part, str) else _as_json(part) for part in parts)
    return all(re.fullmatch(r"[a-z\d_.+-]+", text, re.ASCII) for text in texts)


def _as_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
