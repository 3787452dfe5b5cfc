"""Names a sweep's setting or a grid's point from its values: in labels, and as a folder."""

import json
import re
import zlib
from typing import Any

_LONGEST_NAME = 100


def as_cell(value: Any) -> Any:
    """Turn a list or a mapping into compact JSON, so that a table can hold it and group by it."""
    return _as_json(value) if isinstance(value, list | dict) else value


def label_of(values: dict[str, Any]) -> str:
    """Return a text such as `ppo.entropy=0.01,env.looks=[1,2]`, which keeps all of each value."""
    texts = (f"{key}={v if isinstance(v, str) else _as_json(v)}" for key, v in values.items())
    return ",".join(texts) or "base"


def short_label(values: dict[str, Any]) -> str:
    """Return a label for a legend. It drops brackets and most of a path, so two may be equal."""
    return ", ".join(f"{key}={_briefly(value)}" for key, value in values.items()) or "base"


def folder_name(values: dict[str, Any]) -> str:
    """Return a name that is safe on every file system and in an agent's spec.

    If anything had to be left out, the name ends in a checksum of the whole label.
    """
    name = re.sub(r"[^\w.=+-]+", "_", short_label(values), flags=re.ASCII)
    if len(name) <= _LONGEST_NAME and all(map(_fits_a_folder_name, [*values, *values.values()])):
        return name
    return f"{name[: _LONGEST_NAME - 9]}-{zlib.crc32(label_of(values).encode()):08x}"


def without_folders(spec: str) -> str:
    """Shorten each path in a spec to its file and last folder, which may be a run's name."""
    return re.sub(r"(?:[^,=]*[/\\])?([^,=/\\]+[/\\])", r"\1", spec)


def _briefly(value: Any) -> str:
    if isinstance(value, dict):
        has_equal_weights = all(type(each) is float and each == 1 for each in value.values())
        pairs = (f"{without_folders(key)}-{_briefly(each)}" for key, each in value.items())
        return "+".join(map(without_folders, value) if has_equal_weights else pairs) or "default"
    if isinstance(value, list):
        return "+".join(map(_briefly, value))
    return without_folders(value) if isinstance(value, str) else _as_json(value)


def _fits_a_folder_name(value: Any) -> bool:
    """Whether a folder's name keeps all of this value, even if the file system ignores case."""
    parts = value if isinstance(value, list) else [value]
    if isinstance(value, dict):
        parts = [*value, *value.values()]
    texts = (part if isinstance(part, str) else _as_json(part) for part in parts)
    return all(re.fullmatch(r"[a-z\d_.+-]+", text, re.ASCII) for text in texts)


def _as_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
