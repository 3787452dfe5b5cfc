"""The agents of a tournament: as a config names them, and as they are sent to the workers."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from dackel_env import DackelError
from dackel_env._base.errors import brief
from dackel_env._base.settings import KeyPath, SettingError, as_list

from ...._roster.in_configs import read_spec
from ...._roster.pinned import PinnedAgent
from ...._roster.spec import Spec
from ...._text.replies import Models

_NAME_AND_SPEC = re.compile(r"([^=,:/\\]+)=(.+)", re.DOTALL)


@dataclass(frozen=True)
class NamedSpec:
    """One agent of a config. None of its files has been read yet."""

    name: str
    spec: Spec
    is_named: bool = False
    """Whether the user chose the name. Otherwise it is the spec as they typed it."""

    @property
    def given(self) -> str:
        """The spec as the user typed it."""
        return self.spec.given

    def __str__(self) -> str:
        return f"{self.name}={self.given}" if self.is_named else self.given

    def as_setting(self) -> str | dict[str, str]:
        """Write this agent for a config, such that it is read back from the current folder."""
        text = self.given if self._is_valid_here() else str(self.spec)
        if not self.is_named:
            return text
        match = _NAME_AND_SPEC.fullmatch(f"{self.name}={text}")
        return match[0] if match and match[1] == self.name else {self.name: text}

    def _is_valid_here(self) -> bool:
        """Whether the typed spec means the same here. It may come from a config elsewhere."""
        if self.given == str(self.spec).replace(f"{Path.cwd()}{os.sep}", ""):
            return True
        try:
            return Spec.parse(self.given) == self.spec
        except DackelError:
            return False


class Entrant(NamedTuple):
    """An agent of a running tournament, with all that a worker needs to build it.

    Games refer to an entrant by its index in the tournament's list, which the code calls `who`.
    """

    name: str
    spec: Spec
    pin: PinnedAgent
    """Its files as they were read. Entrants that differ only in `spec.memory` share one pin."""
    models: Models = ()
    """The names of the language models in it, which are known once it has been built."""
    replies_file: Path | None = None
    """The file in which a language model's replies are stored."""

    @property
    def is_language_model(self) -> bool:
        return bool(self.models)


def read_entrants(given: Any, key: KeyPath) -> Any:
    """Turn a config's `agents`, which may be a mapping from names to agents, into a list."""
    if not isinstance(given, Mapping):
        return as_list(given)
    return [read_entrant({name: agent}, key) for name, agent in given.items()]


def read_entrant(given: Any, key: KeyPath) -> NamedSpec:
    """Read a spec, a class, `NAME=SPEC` or `{NAME: agent}` from a config's `key`."""
    if isinstance(given, NamedSpec):
        return given
    if isinstance(given, Mapping):
        if len(given) != 1:
            raise SettingError(f"expected one name with its agent, not {brief(given)}")
        ((name, agent),) = given.items()
        try:
            return _named(name, read_spec(agent, (*key, str(name))))
        except SettingError as error:
            raise SettingError(error.reason, (str(name), *error.path)) from None
    try:
        spec = read_spec(given, key)
    except SettingError:
        # `NAME=SPEC` is tried second, since a folder called `lr=0.1` is a spec as it stands.
        if isinstance(given, str) and (match := _NAME_AND_SPEC.fullmatch(given)):
            return _named(match[1], read_spec(match[2], key))
        raise
    return NamedSpec(spec.given, spec)


def with_numbered_namesakes(agents: Sequence[NamedSpec]) -> list[NamedSpec]:
    """Add `#2`, `#3` and so on to different classes or functions that have the same name."""
    sources_by_name: dict[str, list[object]] = {}
    result = []
    for agent in agents:
        sources = sources_by_name.setdefault(agent.name, [])
        if agent.spec.source not in sources:
            sources.append(agent.spec.source)
        number = sources.index(agent.spec.source) + 1
        result.append(replace(agent, name=f"{agent.name} #{number}") if number > 1 else agent)
    return result


def require_distinct_names(agents: Sequence[NamedSpec]) -> None:
    """Refuse a name that the user chose if it stands for two different agents."""
    chosen = {agent.name: agent.spec for agent in agents if agent.is_named}
    for agent in agents:
        if agent.name in chosen and chosen[agent.name] != agent.spec:
            reason = f"the name {agent.name!r} is given twice, to different agents"
            raise SettingError(reason, ("agents",))


def _named(name: object, spec: Spec) -> NamedSpec:
    text = str(name).strip()
    if not text or not text.isprintable():
        raise SettingError(f"an agent's name is one line of text, not {brief(name)}")
    return NamedSpec(text, spec, is_named=True)
