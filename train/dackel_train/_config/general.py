"""The keys of a training config that every learner shares."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, field_validator, model_validator

from dackel_agents._neural.spec import NetworkSpec
from dackel_agents._roster.spec import Spec
from dackel_env import Options
from dackel_env._base.settings import AnyCase, Seed, SettingError, Settings, Whole, is_list

from .agents_and_hooks import agent_under, hook_under, initial_network
from .algorithm import BASELINES, AlgorithmSection, AlgorithmSpec

Count = Annotated[Whole, Field(ge=1, le=10**15)]


def _evaluation_opponents(value: object) -> tuple[Spec, ...]:
    given = value if is_list(value) else [value]
    if not given:
        raise SettingError("give at least one agent")
    return tuple(map(agent_under("evaluation", "opponent"), given))


class NetworkConfig(NetworkSpec):
    @field_validator("kind", "inputs")
    @classmethod
    def _find_own_code(cls, value: str, info: Any) -> str:
        return hook_under("network", info.field_name)(value) if ":" in value else value


class Evaluation(Settings):
    opponent: Annotated[
        tuple[Spec, ...],
        PlainValidator(_evaluation_opponents),
        PlainSerializer(lambda specs: list(map(str, specs))),
    ] = Field(
        ("trusting",),
        validate_default=True,
        description="who fills the other seats: an agent, or a list of them",
    )
    games: Annotated[Whole, Field(ge=2, le=10**6)] = Field(1000, description="games each time")
    times: Annotated[Whole, Field(ge=1, le=10**4)] = Field(
        10, description="evaluations, evenly spaced, after one of the untrained network"
    )
    exact: bool = Field(False, description="log the exact exploitability too, in a small game")


class Checkpoints(Settings):
    every: Count | None = Field(None, description="steps between two checkpoints that are kept")


class GeneralKeys(Settings):
    """What a run needs whatever its algorithm is. Only `steps` has no default."""

    seed: Seed = Field(0, description="fixes the first weights, the deals and every choice")
    steps: Count = Field(description="decisions to play and learn from")
    env: Options = Field(default_factory=Options, description="the environment's options")
    network: NetworkConfig = Field(default_factory=NetworkConfig)
    init: Annotated[Spec, PlainValidator(initial_network), PlainSerializer(str)] | None = Field(
        None,
        description="start from this neural agent's weights, and by default its `network`",
    )
    algorithm: AlgorithmSection = Field(default_factory=AlgorithmSpec)
    evaluation: Evaluation = Field(default_factory=Evaluation)
    checkpoints: Checkpoints = Field(default_factory=Checkpoints)
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = Field(
        "cpu", description="`cpu`, `cuda`, or `auto` for a GPU if the learner can use one"
    )
    threads: Annotated[Whole, Field(ge=1, le=1024)] = Field(2, description="CPU threads")

    @property
    def may_use_gpu(self) -> bool:
        return self.device != "cpu" and self.algorithm.kind not in BASELINES

    def keys_without_effect(self) -> dict[str, str]:
        """Map each key or section that this run ignores to the end of "it has no effect ..."."""
        if self.network.kind == "animals":
            return {}
        return {"network.animal_width": "unless network.kind is `animals`"}

    @model_validator(mode="after")
    def _check_device(self) -> Self:
        if self.device == "cuda" and not self.may_use_gpu:
            raise SettingError(f"{self.algorithm.kind} runs only on the CPU", ("device",))
        return self
