"""Reads the values of a config that name an agent, or a hook: a class or function of the user's."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

from dackel_agents._roster.in_configs import read_hook, read_spec
from dackel_agents._roster.seat_memory import with_memories
from dackel_agents._roster.spec import Spec
from dackel_env import Options
from dackel_env._base.settings import SettingError

from .callables import spec_naming


class HookPath(str):
    """A hook as `file.py:Name` with the file's absolute path. `given` is what the user typed."""

    given: str

    @classmethod
    def of(cls, absolute: str, given: object) -> Self:
        path = cls(absolute)
        path.given = given.given if isinstance(given, HookPath) else str(given).strip()
        return path


def hook_under(*key: str) -> Callable[[object], HookPath]:
    """Return the reader for this key's hook. A path starts at the file that gave the key."""
    return lambda value: HookPath.of(read_hook(value, key), value)


def agent_under(*key: str) -> Callable[[object], Spec]:
    """Return the reader for this key's agent. A class becomes a spec that can be stored."""

    def read(value: object) -> Spec:
        spec = read_spec(value, key)
        if callable(spec.source):
            spec = spec_naming(spec.source)
            return replace(spec, given=str(spec))
        return spec

    return read


def initial_network(value: object) -> Spec:
    spec = read_spec(value, ("init",))
    if not spec.checkpoint:
        raise SettingError(f"{spec} is no checkpoint, run folder or shipped network")
    return spec


def against(options: Options, opponent: Spec) -> Options:
    """Return the options with the opponent's own memory, if it has one, in all seats but 0."""
    return with_memories(options, [None, *[opponent.memory] * (options.num_players - 1)])
