"""The agents and the code that a training config names, read once when its run starts."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from dackel_agents import Agent
from dackel_agents._code.hooks import Hook
from dackel_agents._neural.architecture import Architecture
from dackel_agents._neural.checkpoint import Checkpoint, read_checkpoint
from dackel_agents._neural.inputs import Encoder
from dackel_agents._roster.memory import split_memory
from dackel_agents._roster.pinned import PinnedAgent, changes
from dackel_agents._roster.spec import Spec

from .mix import PAST, SELF
from .training import TrainConfig, resolved

# By a config's key: the `name` as it was given there, the digests of its `contents`, and for a
# user's agent that of its `moves` in a few games.
Identities = dict[str, dict[str, Any]]

AGENT_KEYS = ("opponents", "evaluation")


@dataclass(frozen=True)
class Sources:
    """It can be pickled, and needs none of the files again. Reading it runs no code."""

    agents: dict[str, PinnedAgent]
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
            for key, text in named_in(config).items():
                if key == "init":
                    if not with_init:
                        continue
                    init = pin(text)
                    contents = init.contents
                elif key.startswith(AGENT_KEYS):
                    agents[text] = pin(text)
                    contents = agents[text].contents
                else:
                    hooks[key] = read_hook(text)
                    contents = hooks[key].code.contents
                identities[key] = {"name": _as_written(text), "contents": contents}
            return cls(agents, hooks, init, identities)

        return [sources_of(config) for config in configs]

    @property
    def is_built_in(self) -> bool:
        """Whether a run with these executes none but the project's own code."""
        return not self.own_code

    @property
    def own_code(self) -> list[str]:
        """The names of the users' code that a run with these executes."""
        agents = (text for text, pin in self.agents.items() if not pin.is_built_in)
        hooks = (f"{key} {hook}" for key, hook in self.hooks.items())
        return [*hooks, *(f"agent {_as_written(text)}" for text in agents)]

    @property
    def libraries(self) -> set[str]:
        """The packages that do not travel with these, so that a cluster must have the same."""
        of_agents = (name for agent in self.agents.values() for name in agent.libraries)
        return {*of_agents, *(name for hook in self.hooks.values() for name in hook.code.libraries)}

    def seated(self, spec: str, seats: int, threads: int) -> list[Agent]:
        """A new agent for each seat but 0."""
        return [
            self.agents[spec].build_watched(_as_written(spec), threads) for _ in range(1, seats)
        ]

    def architecture(self, config: TrainConfig) -> Architecture:
        inputs = self.hooks.get("network.inputs", config.network.inputs)
        encoder = Encoder.of(inputs, config.env)
        if config.network.standardize:
            encoder = encoder.standardized(config.env)
        return Architecture(config.network, encoder, self.hooks.get("network.kind"))

    def initial(self) -> Checkpoint | None:
        """What `init` names. Only its weights are used, so none of its code runs."""
        return network_of(self.init) if self.init else None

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


def pinned(spec: str) -> PinnedAgent:
    return PinnedAgent.of(split_memory(Spec.parse(spec))[0])


def network_of(pin: PinnedAgent) -> Checkpoint | None:
    """If it is a checkpoint, a run folder or a shipped network."""
    return read_checkpoint(pin.weights, str(pin.spec.checkpoint)) if pin.weights else None


def agents_in(config: TrainConfig) -> list[str]:
    """The specs of its opponents and its `init`."""
    keys = (*AGENT_KEYS, "init")
    return [text for key, text in named_in(config).items() if key.startswith(keys)]


def as_given(config: TrainConfig, identities: Identities) -> dict[str, Any]:
    """For checkpoints, which get passed around and should add none of their author's paths."""
    names = {
        text: identities[key]["name"]
        for key, text in named_in(config).items()
        if "name" in identities.get(key, {})
    }
    return dict(renamed(resolved(config), names))


def given_paths(config: TrainConfig) -> dict[str, str]:
    """How each spec or hook with a whole path was given."""
    texts = named_in(config).values()
    return {text: _as_written(text) for text in texts if "/" in text or "\\" in text}


def renamed(value: Any, names: dict[str, str]) -> Any:
    """Plain data, with other texts in its keys and values."""
    if isinstance(value, dict):
        return {renamed(key, names): renamed(each, names) for key, each in value.items()}
    if isinstance(value, list):
        return [renamed(each, names) for each in value]
    return names.get(value, value)


def named_in(config: TrainConfig) -> dict[str, str]:
    """Agents are known by their place in a list, so that a moved file is still recognised."""
    code = {f"network.{key}": getattr(config.network, key) for key in ("kind", "inputs")}
    code["algorithm.kind"] = config.algorithm.kind
    named = {
        **{f"opponents.{at}": text for at, text in enumerate(config.opponents)},
        **{f"evaluation.opponent.{at}": x for at, x in enumerate(config.evaluation.opponent)},
        **{key: text for key, text in code.items() if ":" in text},
        "ppo.extra_loss": config.ppo.extra_loss,
        "shaping": config.shaping,
        "init": config.init,
    }
    return {key: text for key, text in named.items() if text and text not in (SELF, PAST)}


def _known_of_both(now: dict[str, Any], was: dict[str, Any]) -> set[str]:
    return {part for part in now if None not in (now[part], was.get(part))}


def _as_written(text: str) -> str:
    return getattr(text, "given", text)
