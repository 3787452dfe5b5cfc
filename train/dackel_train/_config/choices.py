"""What a training config chooses among: agents, own code, memories, and the tables they make."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Self

from dackel_agents._roster.in_configs import read_hook, read_spec
from dackel_agents._roster.memory import RATES, SeatMemory, split_memory, with_memories
from dackel_agents._roster.spec import Spec
from dackel_env import Options
from dackel_env._base.settings import SettingError, lower_case
from dackel_env._shared import changed, read_profile

from .callables import spec_naming

SELF, PAST = "self", "past"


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


def opponent(value: object) -> str:
    name = str(value).strip().lower()
    return name if name in (SELF, PAST) else agent_under("opponents", name)(value)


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
        memory = None if agent in (SELF, PAST) else split_memory(Spec.parse(agent))[1]
    return with_memories(options, [None, *[memory] * (options.num_players - 1)])


def is_one_memory(value: Mapping[Any, Any]) -> bool:
    return {lower_case(key) for key in value} == set(RATES)


def memory_text(value: object) -> str:
    """A profile's name, or rates as `hand=100 focus=60 glance=30 slip=10`, which can be a key."""
    profile = memory_from(value)
    return profile if isinstance(profile, str) else " ".join(f"{k}={x}" for k, x in profile)


def memory_from(value: object) -> Any:
    if isinstance(value, str) and "=" in value:
        with suppress(ValueError):
            value = dict(pair.split("=") for pair in value.split())
    return read_profile(value)


def tables_of(
    env: Options, mix: Mapping[str, Mapping[Any, float] | None], opponents: Mapping[str, float]
) -> dict[tuple[Options, str], float]:
    """Each pairing of options and opponent that is trained on, with its weight."""
    axes = {key: weights for key, weights in mix.items() if weights}
    tables: Counter[Any] = Counter()
    for choices in itertools.product(*axes.values()):
        chosen = dict(zip(axes, choices, strict=True))
        share = math.prod(axes[key][choice] for key, choice in chosen.items())
        if "memory" in chosen:
            chosen["memory"] = memory_from(chosen["memory"])
        options = changed(env, **chosen)
        for agent, weight in opponents.items():
            tables[against(options, agent), agent] += share * weight  # type: ignore[assignment]
    return dict(tables)
