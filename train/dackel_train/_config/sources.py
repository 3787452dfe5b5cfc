"""The agents and the code that a training config names, read once when its run starts."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from dackel_agents import Agent
from dackel_agents._code.hooks import Hook
from dackel_agents._neural.architecture import Architecture
from dackel_agents._neural.checkpoint import Checkpoint
from dackel_agents._neural.inputs import Encoder
from dackel_agents._roster.pinned import PinnedAgent, changes
from dackel_agents._roster.spec import Spec
from dackel_env._base.settings import Settings

from .agents_and_hooks import HookPath
from .training import TrainConfig, resolved

# By a config's key: the `name` as it was given there, the digests of its `contents`, and for a
# user's agent that of its `moves` in a few games.
Identities = dict[str, dict[str, Any]]

AGENT_KEYS = ("opponents", "evaluation")


@dataclass(frozen=True)
class Sources:
    """It can be pickled, and needs none of the files again. Reading it runs no code."""

    agents: dict[Spec, PinnedAgent]
    hooks: dict[str, Hook]
    init: PinnedAgent | None
    identities: Identities

    @classmethod
    def of(cls, config: TrainConfig, with_init: bool = True) -> "Sources":
        return cls.of_all([config], with_init)[0]

    @classmethod
    def of_all(cls, configs: Iterable[TrainConfig], with_init: bool = True) -> list["Sources"]:
        """What several configs name is read once for all of them."""
        pin = functools.cache(pinned)
        read_hook = functools.cache(Hook.read)

        def sources_of(config: TrainConfig) -> Sources:
            agents, hooks, init, identities = {}, {}, None, {}
            for key, named in named_in(config).items():
                if isinstance(named, HookPath):
                    hooks[key] = read_hook(named)
                    contents = hooks[key].code.contents
                elif key != "init":
                    agents[named] = pin(named)
                    contents = agents[named].contents
                elif with_init:
                    init = pin(named)
                    contents = init.contents
                else:
                    continue
                identities[key] = {"name": named.given, "contents": contents}
            return cls(agents, hooks, init, identities)

        return [sources_of(config) for config in configs]

    @property
    def is_built_in(self) -> bool:
        """Whether a run with these executes none but the project's own code."""
        return not self.own_code

    @property
    def own_code(self) -> list[str]:
        """The names of the users' code that a run with these executes."""
        agents = (spec for spec, pin in self.agents.items() if not pin.is_built_in)
        hooks = (f"{key} {hook}" for key, hook in self.hooks.items())
        return [*hooks, *(f"agent {spec.given}" for spec in agents)]

    @property
    def libraries(self) -> set[str]:
        """The packages that do not travel with these, so that a cluster must have the same."""
        of_agents = (name for agent in self.agents.values() for name in agent.libraries)
        return {*of_agents, *(name for hook in self.hooks.values() for name in hook.code.libraries)}

    def seated(self, spec: Spec, seats: int, threads: int) -> list[Agent]:
        """A new agent for each seat but 0."""
        return [self.agents[spec].build_watched(spec.given, threads) for _ in range(1, seats)]

    def architecture(self, config: TrainConfig) -> Architecture:
        inputs = self.hooks.get("network.inputs", config.network.inputs)
        encoder = Encoder.of(inputs, config.env)
        if config.network.standardize:
            encoder = encoder.standardized(config.env)
        return Architecture(config.network, encoder, self.hooks.get("network.kind"))

    def initial(self) -> Checkpoint | None:
        """What `init` names. Only its weights are used, so none of its code runs."""
        return self.init.network if self.init else None

    def changes_since(self, stored: Identities) -> list[str]:
        """A phrase for each source that is not as it was."""
        phrases = []
        for key, now in self.identities.items():
            known = _known_of_both(now, was := stored.get(key, {}))
            parts = changes(was["contents"], now["contents"]) if "contents" in known else []
            if not parts and "moves" in known and was["moves"] != now["moves"]:
                parts = ["its moves"]
            if parts:
                phrases.append(f"{key} {was.get('name')} has changed ({', '.join(parts)})")
        return phrases

    def unchecked_by(self, stored: Identities) -> list[str]:
        """The files and modules of which nobody can tell whether they have changed."""
        unchecked = []
        for key, now in self.identities.items():
            known = _known_of_both(now, stored.get(key, {}))
            if now["contents"] != {} and not known & {"contents", "moves"}:
                unchecked.append(f"{key} {now['name']}")
        return unchecked


def pinned(agent: object) -> PinnedAgent:
    """Read the files of an agent that will get a seat, and so may have a memory of its own."""
    return PinnedAgent.of(Spec.parse(agent), has_seat=True)


def network_of(pin: PinnedAgent) -> Checkpoint | None:
    return pin.network


def as_given(config: TrainConfig, identities: Identities) -> dict[str, Any]:
    """For checkpoints, which get passed around and should add none of their author's paths."""
    names = {
        str(named): identities[key]["name"]
        for key, named in named_in(config).items()
        if "name" in identities.get(key, {})
    }
    return dict(renamed(resolved(config), names))


def given_paths(config: TrainConfig) -> dict[str, str]:
    """How each spec or hook with a whole path was given."""
    names = {str(named): named.given for named in named_in(config).values()}
    return {text: given for text, given in names.items() if "/" in text or "\\" in text}


def renamed(value: Any, names: dict[str, str]) -> Any:
    """Plain data, with other texts in its keys and values."""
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


def _known_of_both(now: dict[str, Any], was: dict[str, Any]) -> set[str]:
    return {part for part in now if None not in (now[part], was.get(part))}
