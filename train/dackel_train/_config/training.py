"""Every key of a training config."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    field_validator,
    model_validator,
)

from dackel_agents._neural.spec import NetworkSpec
from dackel_env import DackelError, Options
from dackel_env._base.settings import (
    AnyCase,
    Seed,
    SettingError,
    Settings,
    Whole,
    is_list,
    lower_case,
    real_number,
    whole_number,
)

from .algorithm import PPOS, AlgorithmSection, AlgorithmSpec, kind_in
from .choices import (
    PAST,
    SELF,
    agent_under,
    hook_under,
    initial_network,
    is_one_memory,
    memory_text,
    opponent,
    tables_of,
)
from .ppo import Ppo


def _weights(read_key: Callable[[Any], Any]) -> PlainValidator:
    """One choice, a list of equally likely ones, or a mapping from choices to weights."""

    def read(value: object) -> dict[Any, float]:
        if isinstance(value, Mapping) and not is_one_memory(value):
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


def _evaluation_opponents(value: object) -> tuple[str, ...]:
    if not (given := value if is_list(value) else [value]):
        raise SettingError("give at least one")
    return tuple(map(agent_under("evaluation", "opponent"), given))


Count = Annotated[Whole, Field(ge=1, le=10**15)]


class NetworkConfig(NetworkSpec):
    @field_validator("kind", "inputs")
    @classmethod
    def _find_own_code(cls, value: str, info: Any) -> str:
        return hook_under("network", info.field_name)(value) if ":" in value else value


class Mix(Settings):
    num_players: (
        Annotated[dict[int, float], _weights(whole_number), PlainSerializer(dict)] | None
    ) = Field(None, description="seat counts to train on in place of `env`'s: a list, or weights")
    memory: Annotated[dict[str, float], _weights(memory_text)] | None = Field(
        None, description="memory profiles or rates, likewise"
    )


class Past(Settings):
    every: Count = Field(500_000, description="steps between two snapshots for the opponent `past`")
    size: Annotated[Whole, Field(ge=1, le=1000)] = Field(
        20, description="how many of the latest snapshots are kept"
    )


class Evaluation(Settings):
    opponent: Annotated[
        tuple[str, ...], PlainValidator(_evaluation_opponents), PlainSerializer(list)
    ] = Field(("trusting",), description="who fills the other seats: an agent, or a list of them")
    games: Annotated[Whole, Field(ge=2, le=10**6)] = Field(1000, description="games each time")
    times: Annotated[Whole, Field(ge=1, le=10**4)] = Field(
        10, description="evaluations, evenly spaced, after one of the untrained network"
    )
    exact: bool = Field(False, description="log the exact exploitability too, in a small game")


class Checkpoints(Settings):
    every: Count | None = Field(None, description="steps between two checkpoints that are kept")


class TrainConfig(Settings):
    """A training run. Only `steps` has no default."""

    seed: Seed = Field(0, description="fixes the first weights, the deals and every choice")
    steps: Count = Field(description="decisions to play and learn from")
    env: Options = Field(default_factory=Options, description="the environment's options")
    mix: Mix = Field(default_factory=Mix)
    opponents: Annotated[dict[str, float], _weights(opponent)] = Field(
        {SELF: 1.0},
        description="`self`, `past` or an agent's spec; a list of these; or weights for them",
    )
    past: Past = Field(default_factory=Past)
    network: NetworkConfig = Field(default_factory=NetworkConfig)
    init: Annotated[str, PlainValidator(initial_network)] | None = Field(
        None,
        description="start from this neural agent's weights, and by default its `network`",
    )
    algorithm: AlgorithmSection = Field(default_factory=AlgorithmSpec)
    ppo: Ppo = Field(default_factory=Ppo)
    shaping: Annotated[str, PlainValidator(hook_under("shaping"))] | None = Field(
        None, description="your own potential, as `file.py:name`, in place of the built-in one"
    )
    evaluation: Evaluation = Field(default_factory=Evaluation)
    checkpoints: Checkpoints = Field(default_factory=Checkpoints)
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = Field(
        "cpu", description="`cpu`, `cuda`, or `auto` for a GPU if there is one"
    )
    threads: Annotated[Whole, Field(ge=1, le=1024)] = Field(2, description="CPU threads")

    @model_validator(mode="before")
    @classmethod
    def _stock_network(cls, values: object) -> dict[str, Any]:
        """With `sb3`, the network's defaults are that library's."""
        given = cls.model_known_keys(values)  # type: ignore[operator]
        if lower_case(kind_in(given.get("algorithm"))) == "sb3":
            network = given.get("network", {})
            if isinstance(network, Mapping):
                stock = {"kind": "mlp", "inputs": "raw", "options": {"activation": "tanh"}}
                given["network"] = stock | {lower_case(key): x for key, x in network.items()}
        return dict(given)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.algorithm.kind not in PPOS:
            return self._needs_no_ppo()
        if self.algorithm.options:
            raise SettingError("this kind reads the section `ppo`", ("algorithm", "options"))
        try:
            count = len(tables_of(self.env, dict(self.mix), self.opponents))
        except SettingError as error:
            raise SettingError(f"with `env`, it gives {error}", ("mix",)) from None
        if count > self.ppo.games:
            raise SettingError(f"the mix and opponents need {count} or more", ("ppo", "games"))
        if self.ppo.dice_loss and self.network.kind != "animals":
            raise SettingError("it needs the network kind `animals`", ("ppo", "dice_loss"))
        if self.ppo.magnet.rate and "weight" not in self.ppo.magnet.model_fields_set:
            raise SettingError("it has no effect without a weight", ("ppo", "magnet", "rate"))
        if self.algorithm.kind == "sb3":
            self._fits_sb3()
        return self

    def _needs_no_ppo(self) -> Self:
        """The section `ppo` may stay, so that a sweep can vary the algorithm."""
        for key in ("opponents", "mix", "shaping"):
            if getattr(self, key) != TrainConfig.model_fields[key].get_default(
                call_default_factory=True
            ):
                raise SettingError(
                    "only PPO reads it; other learners set up their own games", (key,)
                )
        return self

    def _fits_sb3(self) -> None:
        if self.opponents.keys() & {SELF, PAST}:
            raise SettingError("`sb3` plays only named agents, such as `trusting`", ("opponents",))
        if (self.network.kind, self.network.inputs) != ("mlp", "raw"):
            raise SettingError("`sb3` trains only the kind `mlp` on `raw` inputs", ("network",))
        ours_alone = {
            ("ppo", "extra_loss"): self.ppo.extra_loss,
            ("ppo", "magnet"): any(self.ppo.magnet.weight),
            ("ppo", "advantage_filter"): self.ppo.advantage_filter,
            ("ppo", "optimizer"): self.ppo.optimizer != "adam",
            ("network", "standardize"): self.network.standardize,
            ("shaping",): self.shaping,
        }
        for key, is_set in ours_alone.items():
            if is_set:
                raise SettingError("it needs the algorithm `ppo`", key)


def resolved(config: TrainConfig) -> dict[str, Any]:
    """Every key with its value, such that reading it gives the same config.

    Of `env` it has only what was chosen, so that the rest goes on following a change of that.
    """
    chosen = config.env.model_dump(mode="json", exclude_unset=True)
    return config.model_dump(mode="json") | {"env": chosen}


def why_idle(config: TrainConfig, keys: Sequence[str]) -> str | None:
    """Why the value under these keys changes nothing in this run, if that is so."""
    idle = {
        ("ppo", "magnet", "rate"): not any(config.ppo.magnet.weight)
        and "without ppo.magnet.weight",
        ("ppo",): config.algorithm.kind not in PPOS and "with this algorithm",
        ("past",): PAST not in config.opponents and "without the opponent `past`",
        ("network", "animal_width"): config.network.kind != "animals" and "in this network.kind",
        ("env", "reward"): config.shaping and "beside `shaping`",
    }
    return next((why for path, why in idle.items() if why and (*keys[: len(path)],) == path), None)


def differences(stored: TrainConfig, config: TrainConfig) -> dict[str, tuple[Any, Any]]:
    """The two values of each `key.path` that makes them different runs. The device does not."""

    def leaves(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from leaves(inner, (*keys, key))
        else:
            yield ".".join(keys), value

    was, now = (
        dict(leaves(each.model_dump(mode="json", exclude={"device"}), ()))
        for each in (stored, config)
    )
    pairs = {key: (was.get(key), now.get(key)) for key in sorted(was | now)}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def at_progress(schedule: tuple[float, float], progress: float) -> float:
    first, last = schedule
    return first + (last - first) * min(progress, 1)
