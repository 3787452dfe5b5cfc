"""The agents and the code that a training config names, read once when its run starts."""

from dataclasses import dataclass
from typing import Any, Self

from dackel_agents import Agent
from dackel_agents._neural import Blueprint, Checkpoint, Encoder, NeuralAgent, read_checkpoint
from dackel_agents._specs.code import Hook
from dackel_agents._specs.pinned import PinnedAgent, changes
from dackel_agents._specs.spec import Spec
from dackel_env import DackelError

from .choices import PAST, SELF, without_memory
from .training import TrainConfig, resolved

# By a config's key: the `name` as it was given there, and the digests of its `contents`.
Identities = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Sources:
    """It can be pickled, and needs none of the files again. Reading it runs no code."""

    agents: dict[str, PinnedAgent]
    hooks: dict[str, Hook]
    init: PinnedAgent | None
    identities: Identities

    @classmethod
    def of(cls, config: TrainConfig, with_init: bool = True) -> Self:
        agents: dict[str, PinnedAgent] = {}
        hooks, init, identities = {}, None, {}
        for key, text in _named_in(config).items():
            if key == "init":
                if not with_init:
                    continue
                init = PinnedAgent.of(Spec.parse(text))
                contents = init.contents
            elif key.startswith(("opponents", "evaluation")):
                if text not in agents:
                    agents[text] = PinnedAgent.of(without_memory(Spec.parse(text))[0])
                contents = agents[text].contents
            else:
                hooks[key] = Hook.read(text)
                contents = hooks[key].code.contents
            identities[key] = {"name": getattr(text, "given", text), "contents": contents}
        return cls(agents, hooks, init, identities)

    @property
    def is_built_in(self) -> bool:
        """Whether a run with these executes none but the project's own code."""
        return not self.hooks and all(agent.is_built_in for agent in self.agents.values())

    def seated(self, spec: str, seats: int, threads: int) -> list[Agent]:
        """A new agent for each seat but 0."""
        agents = [self.agents[spec].build() for _ in range(1, seats)]
        for agent in agents:
            if isinstance(agent, NeuralAgent):
                agent.use_threads(threads)
        return agents

    def blueprint(self, config: TrainConfig) -> Blueprint:
        inputs = self.hooks.get("network.inputs", config.network.inputs)
        encoder = Encoder.of(inputs, config.env)
        return Blueprint(config.network, encoder, self.hooks.get("network.kind"))

    def initial(self, blueprint: Blueprint) -> Checkpoint | None:
        """What `init` names. Only its weights are used, so none of its code runs."""
        if self.init is None or self.init.weights is None:
            return None
        checkpoint = read_checkpoint(self.init.weights, str(self.init.spec.checkpoint))
        if _shape_of(checkpoint.blueprint) != _shape_of(blueprint):
            theirs = checkpoint.blueprint.spec.model_dump()
            raise DackelError(f"init: to start from {self.init.spec}, set network to {theirs}")
        return checkpoint

    def changes_since(self, stored: Identities) -> list[str]:
        """A phrase for each source that is not as it was."""
        pairs = ((key, stored.get(key, {}), now) for key, now in self.identities.items())
        return [
            f"{key} {was.get('name')} has changed ({', '.join(parts)})"
            for key, was, now in pairs
            if was.get("contents") is not None and now["contents"] is not None
            if (parts := changes(was["contents"], now["contents"]))
        ]

    def unchecked_by(self, stored: Identities) -> list[str]:
        """The files and modules of which nobody can tell whether they have changed."""
        return [
            f"{key} {now['name']}"
            for key, now in self.identities.items()
            if now["contents"] is None
            or (now["contents"] and stored.get(key, {}).get("contents") is None)
        ]


def as_given(config: TrainConfig, identities: Identities) -> dict[str, Any]:
    """For checkpoints, which get passed around and should add none of their author's paths."""
    names = {
        text: identities[key]["name"]
        for key, text in _named_in(config).items()
        if "name" in identities.get(key, {})
    }

    def given(value: Any) -> Any:
        if isinstance(value, dict):
            return {given(key): given(each) for key, each in value.items()}
        return [*map(given, value)] if isinstance(value, list) else names.get(value, value)

    return dict(given(resolved(config)))


def _named_in(config: TrainConfig) -> dict[str, str]:
    """Agents are known by their place in a list, so that a moved file is still recognised."""
    code = {f"network.{key}": getattr(config.network, key) for key in ("kind", "inputs")}
    named = {
        **{f"opponents.{at}": text for at, text in enumerate(config.opponents)},
        **{f"evaluation.opponent.{at}": x for at, x in enumerate(config.evaluation.opponents)},
        **{key: text for key, text in code.items() if ":" in text},
        "ppo.extra_loss": config.ppo.extra_loss,
        "shaping": config.shaping,
        "init": config.init,
    }
    return {key: text for key, text in named.items() if text and text not in (SELF, PAST)}


def _shape_of(blueprint: Blueprint) -> dict[str, Any]:
    """Own code may have been moved or edited, so it counts by its name."""
    names = {key: hook.name for key, hook in blueprint.own_code.items()}
    spec = blueprint.spec
    return spec.model_dump() | {"options": spec.keywords} | names
