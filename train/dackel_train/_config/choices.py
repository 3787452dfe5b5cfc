"""What a training config chooses among: agents, own code, memories, and the tables they make."""

from collections.abc import Callable
from typing import Self

from dackel_agents._roster.in_configs import read_hook, read_spec
from dackel_agents._roster.memory import SeatMemory, split_memory, with_memories
from dackel_agents._roster.spec import Spec
from dackel_env import Options
from dackel_env._base.settings import SettingError

from .callables import spec_naming


class Reference(str):
    """A spec or a hook with its whole path, which remembers how it was given."""

    given: str
    memory: SeatMemory | None = None
    """An agent's. It is kept here since a spec can be parsed only where its files are."""

    @classmethod
    def of(cls, found: object, given: object) -> Self:
        reference = cls(found)
        reference.given = getattr(given, "given", str(given).strip())
        return reference


def agent_under(*key: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if callable((spec := read_spec(value, key)).source):
            value = spec = spec_naming(spec.source)
        reference = Reference.of(spec, value)
        reference.memory = split_memory(spec)[1]
        return reference

    return read


def hook_under(*key: str) -> Callable[[object], str]:
    return lambda value: Reference.of(read_hook(value, key), value)


def initial_network(value: object) -> str:
    spec = read_spec(value, ("init",))
    if not spec.checkpoint:
        raise SettingError(f"{spec} is no checkpoint, run folder or shipped network")
    return Reference.of(spec, value)


def against(options: Options, agent: str) -> Options:
    """The options for a table with this agent, and its memory, in all seats but 0."""
    if isinstance(agent, Reference):
        memory = agent.memory
    else:
        memory = split_memory(Spec.parse(agent))[1]
    return with_memories(options, [None, *[memory] * (options.num_players - 1)])
