"""Who takes part: an agent's spec or class, with its name and its memory."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from dackel_env._base.errors import brief
from dackel_env._base.settings import KeyPath, SettingError, as_list

from ...._roster.in_configs import read_spec
from ...._roster.memory import SeatMemory, split_memory
from ...._roster.spec import Spec

_NAMED = re.compile(r"([^=,:/\\]+)=(.+)", re.DOTALL)


@dataclass(frozen=True)
class Entrant:
    name: str
    spec: Spec
    memory: SeatMemory | None = None
    given: str = ""
    """The spec as the user wrote it."""
    is_named: bool = False

    def __str__(self) -> str:
        return f"{self.name}={self.given}" if self.is_named else self.given


def read_entrants(given: Any, key: KeyPath) -> Any:
    """A mapping from names to agents as a list. Anything else is left to `read_entrant`."""
    if not isinstance(given, Mapping):
        return as_list(given)
    return [read_entrant({name: agent}, key) for name, agent in given.items()]


def read_entrant(given: Any, key: KeyPath) -> Entrant:
    """From a spec, a class, `NAME=SPEC` or `{NAME: agent}`."""
    if isinstance(given, Entrant):
        return given
    if isinstance(given, Mapping):
        if len(given) != 1:
            raise SettingError(f"expected one name with its agent, not {brief(given)}")
        ((name, agent),) = given.items()
        try:
            return _named(name, _unnamed(agent, (*key, str(name))))
        except SettingError as error:
            raise SettingError(error.reason, (str(name), *error.path)) from None
    try:
        return _unnamed(given, key)
    except SettingError:
        # Only now, since a path such as `lr=0.1` is a spec of its own.
        if isinstance(given, str) and (match := _NAMED.fullmatch(given)):
            return _named(match[1], _unnamed(match[2].strip(), key))
        raise


def told_apart(entrants: Sequence[Entrant]) -> list[Entrant]:
    """Different classes or functions of one name are numbered."""
    sources: dict[str, list[object]] = {}
    result = []
    for entrant in entrants:
        namesakes = sources.setdefault(entrant.name, [])
        if entrant.spec.source not in namesakes:
            namesakes.append(entrant.spec.source)
        number = namesakes.index(entrant.spec.source) + 1
        result.append(replace(entrant, name=f"{entrant.name} #{number}") if number > 1 else entrant)
    return result


def require_distinct_names(entrants: Sequence[Entrant]) -> None:
    counts = Counter(entrant.name for entrant in entrants)
    for entrant in entrants:
        if entrant.is_named and counts[entrant.name] > 1:
            raise SettingError(f"the name {entrant.name!r} is given twice", ("agents",))


def _unnamed(given: Any, key: KeyPath) -> Entrant:
    spec, memory = split_memory(read := read_spec(given, key))
    name = str(given if isinstance(given, str | PathLike) else read)
    return Entrant(name, spec, memory, given=name)


def _named(name: object, entrant: Entrant) -> Entrant:
    if not (text := str(name).strip()) or not text.isprintable():
        raise SettingError(f"an agent's name is one line of text, not {brief(name)}")
    return replace(entrant, name=text, is_named=True)
