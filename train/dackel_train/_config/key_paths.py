"""Finds and replaces values in a config's content by paths such as `env.memory.1.hand`."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dackel_env import DackelError, Options
from dackel_env._base.errors import brief
from dackel_env._base.settings import KeyPath, is_list, read_as
from dackel_env._base.terms import RATE_NAMES
from dackel_env._shared import profiles_by_seat, rates_by_seat

from .yaml_data import MAX_DEPTH


def plain(value: Any, depth: int = 0) -> Any:
    """Return a deep copy in which any mapping, such as OmegaConf's, is a dict, and so for lists."""
    if depth > MAX_DEPTH:
        raise DackelError(f"a config may be nested at most {MAX_DEPTH} deep")
    if isinstance(value, Mapping):
        return {key: plain(each, depth + 1) for key, each in value.items()}
    if is_list(value) and not isinstance(value, range):
        return [plain(each, depth + 1) for each in value]
    return copy.deepcopy(value)


def keys_of(dotted: str) -> list[str]:
    """Split a path such as `env.memory` into its keys."""
    keys = [key.strip() for key in dotted.split(".")]
    if not all(keys):
        raise DackelError(f"{dotted!r} is not a path of keys, such as env.memory")
    # In a sweep's `grid` and `variants`, a key is itself a dotted path, and must stay in one piece.
    depth = {"grid": 1, "variants": 2}.get(keys[0].lower(), len(keys))
    return [*keys[:depth], ".".join(keys[depth:])] if keys[depth:] else keys


def reaches_into_memory(dotted: str) -> bool:
    """Whether this path sets a part of `env.memory`.

    Such a path must be set last, since the other keys of `env` decide the seats and their rates.
    """
    return bool(re.match(r"(base\.)?env\.memory\.", dotted.replace(" ", "").lower()))


def replace_at(
    section: Any, keys: Sequence[str], value: object, path: KeyPath = ()
) -> tuple[KeyPath, Any]:
    """Set the value at `keys`. Returns the path in lower case, and the value that was replaced.

    A short form on the way is expanded first: a memory profile into its seats or its rates, and the
    name of an algorithm into `{kind: name}`.
    """
    key, *rest = keys
    if isinstance(section, list):
        if key.lower() in RATE_NAMES and path[-1] == "memory":
            for seat in range(len(section)):
                replace_at(section, [str(seat), *keys], value, path)
            return path, None
        place: Any = _place_in(section, key, path)
        path, old = (*path, place), section[place]
    else:
        place, path = spelling(section, key), (*path, key.lower())
        old = section.get(place)
        if not rest:
            section.pop(place, None)
            place = key
    if not rest:
        section[place] = copy.deepcopy(value)
        return path, old
    if path[-2:] == ("env", "memory") and not isinstance(old, list):
        old = _by_seat(section, old) if rest[0].isdecimal() else _as_rates(section, old)
    elif path[-3:-1] == ("env", "memory") and isinstance(place, int):
        old = _as_rates({}, old)
    elif path[-1] == "algorithm" and isinstance(old, str):
        old = {"kind": old}
    if old is not None and not isinstance(old, dict | list):
        raise DackelError(f"{key} is {brief(old)}, so replace the whole of it")
    section[place] = old or {}
    return replace_at(section[place], rest, value, path)


def spelling(section: Mapping[Any, Any], key: str) -> Any:
    """Return `key` in the letter case in which the section has it, or unchanged if it is new."""
    return next((known for known in section if str(known).strip().lower() == key.lower()), key)


def lost_keys(old: object, new: object) -> Iterator[str]:
    """Yield the keys that are lost when the section `new` replaces the section `old`."""
    new = {} if new is None else new
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if (same := spelling(new, str(key))) in new:
                yield from (f"{key}.{inner}" for inner in lost_keys(value, new[same]))
            else:
                yield str(key)


def _place_in(section: list[Any], key: str, path: KeyPath) -> int:
    if key not in map(str, range(len(section))):
        dotted = ".".join(map(str, path))
        raise DackelError(
            f"{dotted} has the places 0 to {len(section) - 1}, not {key!r}; "
            "give one of those, or replace the whole of it"
        )
    return int(key)


def _options(env: dict[str, Any], memory: object) -> Options:
    return read_as(Options, env if memory is None else env | {"memory": memory})


def _by_seat(env: dict[str, Any], memory: object) -> list[Any]:
    """Expand `env.memory` into a list with an entry for each seat."""
    profiles = profiles_by_seat(_options(env, memory))
    return [each if isinstance(each, str) else each.model_dump() for each in profiles]


def _as_rates(env: dict[str, Any], memory: object) -> object:
    """Expand a memory profile into a mapping of its four rates."""
    if isinstance(memory, dict):
        return memory
    return dict(zip(RATE_NAMES, rates_by_seat(_options(env, memory))[0], strict=True))
