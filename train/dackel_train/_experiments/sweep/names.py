"""What a setting is called: exactly in its label, and readably in its folder's name."""

import json
import re
import zlib
from contextlib import suppress
from typing import Any

from dackel_env import DackelError
from dackel_env._base.settings import real_number

from ..._config.key_paths import keys_of, plain, spelling
from ..._config.sources import given_paths, renamed
from ..._config.training import TrainConfig

# One value of these keys stands for a list.
_ONE_FOR_ALL = ("entropy", "learning_rate", "magnet.weight", "evaluation.opponent")
_LONGEST_NAME = 100
VARIANT = "variant"


def normalized(config: TrainConfig, dotted: str, given: object) -> Any:
    """A grid's value as the config has it, so that `1e-2` and `0.01` are the same setting.

    A path stays as it was given, so that a setting keeps its name when its files are moved.
    """
    # Of a whole section, only the keys that were given tell one setting from another.
    for only_given in (True, False):
        value: Any = config.model_dump(mode="json", exclude_unset=only_given)
        with suppress(LookupError, TypeError, ValueError):
            for key in keys_of(dotted):
                value = value[int(key) if isinstance(value, list) else spelling(value, key)]
            is_list = dotted.lower().endswith(_ONE_FOR_ALL) and isinstance(value, list)
            value = value[0] if is_list and len(set(value)) == 1 else value
            return renamed(value, given_paths(config))
    # A choice with the weight 0 is left out of the config, and a path in it is absolute.
    with suppress(DackelError):
        return real_number(given)
    return plain(given)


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
