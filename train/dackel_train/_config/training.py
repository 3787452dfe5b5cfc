"""Every key of a training config."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from dackel_agents._neural.spec import NetworkSpec
from dackel_agents._specs.in_configs import read_spec
from dackel_env import DackelError, Options
from dackel_env._base.errors import brief
from dackel_env._base.settings import (
    AnyCase,
    Real,
    Seed,
    SettingError,
    Settings,
    Whole,
    real_number,
    whole_number,
)
from dackel_env._shared import changed, read_profile

SELF, PAST = "self", "past"


def _weights(read_key: Callable[[Any], Any]) -> PlainValidator:
    """One choice, a list of equally likely ones, or a mapping from choices to weights."""

    def read(value: object) -> dict[Any, float]:
        if isinstance(value, Mapping):
            pairs = [(key, key, weight) for key, weight in value.items()]
        elif isinstance(value, list | tuple):
            pairs = [(place, key, 1) for place, key in enumerate(value)]
        else:
            return {read_key(value): 1.0}
        weights: dict[Any, float] = {}
        for place, key, given in pairs:
            try:
                choice, weight = read_key(key), real_number(given)
                if choice in weights:
                    raise DackelError("it is given twice")
                if weight < 0:
                    raise DackelError(f"the weight {given} is negative")
            except DackelError as error:
                raise SettingError(str(error), (place,)) from None
            weights[choice] = weight
        if not any(weights.values()):
            raise SettingError("give at least one choice with a weight above 0")
        return {choice: weight for choice, weight in weights.items() if weight}

    return PlainValidator(read)


def _opponent(value: object) -> str:
    name = str(value).strip().lower()
    return name if name in (SELF, PAST) else str(read_spec(value, ("opponents", name)))


def _evaluation_opponent(value: object) -> str:
    return str(read_spec(value, ("evaluation", "opponent")))


def _initial_network(value: object) -> str:
    spec = read_spec(value, ("init",))
    if not spec.checkpoint:
        raise SettingError(f"{spec} is no checkpoint, run folder or shipped network")
    return str(spec)


def _profile_name(value: object) -> object:
    if not isinstance(value, str):
        raise SettingError(f"expected a profile's name, not {brief(value)}")
    return read_profile(value)


def _from_to(value: object) -> object:
    return value if isinstance(value, list | tuple) else (value, value)


Count = Annotated[Whole, Field(ge=1, le=10**15)]
Share = Annotated[Real, Field(ge=0, le=1)]
Positive = Annotated[Real, Field(gt=0)]
Weight = Annotated[Real, Field(ge=0)]
Schedule = Annotated[tuple[Weight, Weight], BeforeValidator(_from_to)]


class Ppo(Settings):
    games: Annotated[Whole, Field(ge=1, le=2**16)] = Field(
        256, description="games played side by side"
    )
    rollout: Annotated[Whole, Field(ge=16, le=2**12)] = Field(
        64, description="moves per game between two updates"
    )
    minibatch: Annotated[Whole, Field(ge=2)] = Field(
        1024, description="decisions per gradient step"
    )
    epochs: Annotated[Whole, Field(ge=1, le=100)] = Field(1, description="passes over each rollout")
    learning_rate: Schedule = Field(
        (6e-3, 1e-4), description="one number, or the first and last of a linear schedule"
    )
    entropy: Schedule = Field((0.02, 0.002), description="the entropy bonus, likewise")
    gamma: Share = Field(1.0, description="the discount, per decision of the same seat")
    gae_lambda: Share = Field(0.7, description="λ of the advantage estimate")
    clip: Positive = Field(0.2, description="the range of the clipped objective")
    value_loss: Weight = Field(1.0, description="weight of the critic's loss")
    dice_loss: Weight = Field(
        0.0, description="weight of a side task, guessing which cards have dice; it teaches a GRU"
    )
    max_grad_norm: Positive = Field(0.5, description="gradients are scaled down to this norm")

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.games * self.rollout > 2**23:
            raise SettingError("games × rollout may be at most 8,388,608", ("games",))
        return self


class Mix(Settings):
    num_players: (
        Annotated[dict[int, float], _weights(whole_number), PlainSerializer(dict)] | None
    ) = Field(None, description="seat counts to train on in place of `env`'s: a list, or weights")
    memory: Annotated[dict[str, float], _weights(_profile_name)] | None = Field(
        None, description="memory profiles, likewise"
    )


class Past(Settings):
    every: Count = Field(500_000, description="steps between two snapshots for the opponent `past`")
    size: Annotated[Whole, Field(ge=1, le=1000)] = Field(
        20, description="how many of the latest snapshots are kept"
    )


class Evaluation(Settings):
    opponent: Annotated[str, BeforeValidator(_evaluation_opponent)] = Field(
        "trusting", description="who fills the other seats, under `env`"
    )
    games: Annotated[Whole, Field(ge=2, le=10**6)] = Field(1000, description="games each time")
    times: Annotated[Whole, Field(ge=1, le=10**4)] = Field(
        10, description="evaluations, evenly spaced, after one of the untrained network"
    )


class TrainConfig(Settings):
    """A training run. Only `steps` has no default."""

    seed: Seed = Field(0, description="fixes the first weights, the deals and every choice")
    steps: Count = Field(description="decisions to learn from")
    env: Options = Field(default_factory=Options, description="the environment's options")
    mix: Mix = Field(default_factory=Mix)
    opponents: Annotated[dict[str, float], _weights(_opponent)] = Field(
        {SELF: 1.0},
        description="`self`, `past` or an agent's spec; a list of these; or weights for them",
    )
    past: Past = Field(default_factory=Past)
    network: NetworkSpec = Field(default_factory=NetworkSpec)
    init: Annotated[str, BeforeValidator(_initial_network)] | None = Field(
        None, description="start from this neural agent's weights; `network` must match it"
    )
    ppo: Ppo = Field(default_factory=Ppo)
    evaluation: Evaluation = Field(default_factory=Evaluation)
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = Field(
        "auto", description="`auto`, `cpu` or `cuda`"
    )
    threads: Annotated[Whole, Field(ge=1, le=1024)] = Field(2, description="torch's CPU threads")

    @model_validator(mode="after")
    def _agree(self) -> Self:
        try:
            count = len(tables_of(self))
        except SettingError as error:
            raise SettingError(f"with `env`, it gives {error}", ("mix",)) from None
        if count > self.ppo.games:
            raise SettingError(f"the mix and opponents need {count} or more", ("ppo", "games"))
        if self.ppo.dice_loss and self.network.kind != "animals":
            raise SettingError("it needs the network kind `animals`", ("ppo", "dice_loss"))
        return self


def tables_of(config: TrainConfig) -> dict[tuple[Options, str], float]:
    """Each pairing of options and opponent that is trained on, with its weight."""
    axes = {key: weights for key, weights in config.mix if weights}
    tables: Counter[Any] = Counter()
    for choices in itertools.product(*(weights.items() for weights in axes.values())):
        options = changed(config.env, **dict(zip(axes, (key for key, _ in choices), strict=True)))
        for opponent, weight in config.opponents.items():
            for _, factor in choices:
                weight *= factor
            tables[options, opponent] += weight  # type: ignore[assignment]
    return dict(tables)


def named_agents(config: TrainConfig) -> set[str]:
    named = {config.evaluation.opponent, *config.opponents, *filter(None, [config.init])}
    return named - {SELF, PAST}


def without_folders(config: TrainConfig) -> dict[str, Any]:
    """For checkpoints, which get passed around and should not give away their author's paths."""
    content = resolved(config)
    content["opponents"] = {Path(spec).name: weight for spec, weight in config.opponents.items()}
    content["evaluation"]["opponent"] = Path(config.evaluation.opponent).name
    content["init"] = config.init and Path(config.init).name
    return content


def resolved(config: TrainConfig) -> dict[str, Any]:
    """Every key with its value, such that reading it gives the same config."""
    content = config.model_dump(mode="json")
    if config.mix.num_players and "goal" not in config.env.model_fields_set:
        del content["env"]["goal"]
    return content
