"""Reads the agents and the code that a training config names, once, when its run starts."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from dackel_agents import Agent
from dackel_agents._code.hooks import Hook
from dackel_agents._neural.architecture import Architecture
from dackel_agents._neural.checkpoint import Checkpoint
from dackel_agents._neural.inputs import Encoder
from dackel_agents._roster.identity import Identity
from dackel_agents._roster.pinned import PinnedAgent
from dackel_agents._roster.spec import Spec
from dackel_env._base.settings import Settings

from .agents_and_hooks import HookPath
from .training import TrainConfig, resolved

# The identity of each agent and hook of a run, under the keys that `named_in` gives.
Identities = dict[str, Identity]


@dataclass(frozen=True)
class Sources:
    """The content of every agent and hook that a config names.

    Reading them runs no code. They need none of their files again, and can be pickled.
    """

    agents: dict[Spec, PinnedAgent]
    hooks: dict[str, Hook]
    init: PinnedAgent | None
    identities: Identities

    @classmethod
    def of(cls, config: TrainConfig, with_init: bool = True) -> "Sources":
        return cls.of_all([config], with_init)[0]

    @classmethod
    def of_all(cls, configs: Iterable[TrainConfig], with_init: bool = True) -> list["Sources"]:
        """Return each config's sources. A file that several of them name is read only once."""
        pin = functools.cache(pinned)
        read_hook = functools.cache(Hook.read)

        def sources_of(config: TrainConfig) -> Sources:
            agents, hooks, init, identities = {}, {}, None, {}
            for key, named in named_in(config).items():
                source: PinnedAgent | Hook
                if isinstance(named, HookPath):
                    source = hooks[key] = read_hook(named)
                elif key != "init":
                    source = agents[named] = pin(named)
                elif with_init:
                    source = init = pin(named)
                else:
                    continue
                identities[key] = Identity.of(source, named.given)
            return cls(agents, hooks, init, identities)

        return [sources_of(config) for config in configs]

    @property
    def is_built_in(self) -> bool:
        """Whether the run executes no code of a user's."""
        return not self.own_code

    @property
    def own_code(self) -> list[str]:
        """A name for each hook and agent of a user's that the run executes, for messages."""
        agents = (spec for spec, pin in self.agents.items() if not pin.is_built_in)
        hooks = (f"{key} {hook}" for key, hook in self.hooks.items())
        return [*hooks, *(f"agent {spec.given}" for spec in agents)]

    @property
    def libraries(self) -> set[str]:
        """The packages that this code imports, which a cluster's workers must have installed."""
        of_agents = (name for agent in self.agents.values() for name in agent.libraries)
        return {*of_agents, *(name for hook in self.hooks.values() for name in hook.code.libraries)}

    def seated(self, spec: Spec, seats: int, threads: int) -> list[Agent]:
        """Build this opponent once for each seat but 0."""
        return [self.agents[spec].build_watched(spec.given, threads) for _ in range(1, seats)]

    def architecture(self, config: TrainConfig) -> Architecture:
        """Combine the config's `network` with the user's class and inputs, if it has any."""
        inputs = self.hooks.get("network.inputs", config.network.inputs)
        encoder = Encoder.of(inputs, config.env)
        if config.network.standardize:
            encoder = encoder.standardized(config.env)
        return Architecture(config.network, encoder, self.hooks.get("network.kind"))

    def initial(self) -> Checkpoint | None:
        """Return the checkpoint of `init`. Only its weights are used, so none of its code runs."""
        return self.init.network if self.init else None


def pinned(agent: object) -> PinnedAgent:
    """Read the files of an agent that will get a seat, and so may have a memory of its own."""
    return PinnedAgent.of(Spec.parse(agent), has_seat=True)


def as_given(config: TrainConfig, identities: Identities) -> dict[str, Any]:
    """Return the config with its paths as typed, so a shared checkpoint reveals no more of them."""
    named = named_in(config)
    names = {str(named[key]): identities[key].name for key in named if key in identities}
    return dict(renamed(resolved(config), names))


def given_paths(config: TrainConfig) -> dict[str, str]:
    """Map each agent or hook that has an absolute path to the text that the user typed for it."""
    names = {str(named): named.given for named in named_in(config).values()}
    return {text: given for text, given in names.items() if "/" in text or "\\" in text}


def renamed(value: Any, names: dict[str, str]) -> Any:
    """Return a copy of plain data in which each key or value that is in `names` is replaced."""
    if isinstance(value, dict):
        return {renamed(key, names): renamed(each, names) for key, each in value.items()}
    if isinstance(value, list):
        return [renamed(each, names) for each in value]
    return names.get(value, value)


def named_in(config: TrainConfig) -> dict[str, Spec | HookPath]:
    """Return every agent and hook in a config, under keys such as `network.kind` or `opponents.0`.

    An agent's key has its place in the list and not its path, so that its file may be moved.
    """
    found = {}

    def search(value: object, key: str) -> None:
        if isinstance(value, Spec | HookPath):
            found[key] = value
        elif isinstance(value, Settings):
            for name, inner in value:
                search(inner, f"{key}.{name}" if key else name)
        elif isinstance(value, dict | tuple):
            for place, inner in enumerate(value):
                search(inner, f"{key}.{place}")

    search(config, "")
    return found
