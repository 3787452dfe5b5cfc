"""The keys that only the two PPOs read: `ppo`, `opponents`, `mix`, `past` and `shaping`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from dackel_agents._neural.compiled import COMPILED
from dackel_agents._neural.spec import KINDS
from dackel_env import Options
from dackel_env._base.settings import AnyCase, Real, SettingError, Settings, Whole, lower_case

from .agents_and_hooks import hook_under
from .algorithm import PPOS, kind_in
from .general import Count, GeneralKeys
from .mix import PAST, SELF, Mix, Opponent, read_opponent, weighted

# `sb3` passes these keys of the section `ppo` on to its library, and refuses all others.
_READ_BY_SB3 = {
    *("games", "rollout", "minibatch", "epochs", "learning_rate", "entropy"),
    *("gamma", "gae_lambda", "clip", "value_loss", "max_grad_norm"),
}
_REHEARSAL_GAMES = 64


def at_progress(schedule: tuple[float, float], progress: float) -> float:
    """Return the value of a linear schedule, where `progress` goes from 0 to 1 over the run."""
    first, last = schedule
    return first + (last - first) * min(progress, 1)


def _as_schedule(value: object) -> object:
    """One number stands for a constant schedule. `[0,5]` may be 0.5 with a decimal comma."""
    match value:
        case ["0", str(digits)] if digits.isdecimal() and int(digits):
            raise SettingError(
                f"it is ambiguous: write 0.{digits} for one number, "
                f"or [0.0, {digits}.0] for a schedule"
            )
    return value if isinstance(value, list | tuple) else (value, value)


Share = Annotated[Real, Field(ge=0, le=1)]
Positive = Annotated[Real, Field(gt=0)]
Weight = Annotated[Real, Field(ge=0)]
Schedule = Annotated[tuple[Weight, Weight], BeforeValidator(_as_schedule)]


class MagnetConfig(Settings):
    weight: Schedule = Field(
        (0.0, 0.0), description="weight of the KL term to a reference policy, or its schedule"
    )
    rate: Share = Field(
        0.0, description="how far the reference follows the learner per update; at 0 it is uniform"
    )


class Ppo(Settings):
    games: Annotated[Whole, Field(ge=1, le=2**16)] = Field(
        256, description="games played side by side"
    )
    rollout: Annotated[Whole, Field(ge=16, le=2**12)] = Field(
        64, description="moves per game between two updates, on average"
    )
    minibatch: Annotated[Whole, Field(ge=2)] = Field(
        1024, description="decisions per gradient step"
    )
    epochs: Annotated[Whole, Field(ge=1, le=100)] = Field(1, description="passes over each rollout")
    optimizer: Annotated[Literal["adam", "muon"], AnyCase] = Field(
        "adam", description="`adam`, or `muon` for the matrices and Adam for the rest"
    )
    learning_rate: Schedule = Field(
        (6e-3, 1e-4), description="one number, or the first and last of a linear schedule"
    )
    entropy: Schedule = Field((0.02, 0.002), description="the entropy bonus, or its schedule")
    gamma: Share = Field(1.0, description="the discount, per decision of the same seat")
    gae_lambda: Share = Field(0.7, description="λ of the advantage estimate")
    advantage_filter: Annotated[Real, Field(ge=0, lt=1)] = Field(
        0.0, description="the share of decisions that an update skips, mostly of small advantage"
    )
    clip: Positive = Field(0.2, description="the range of the clipped objective")
    value_loss: Weight = Field(1.0, description="weight of the critic's loss")
    dice_loss: Weight = Field(
        0.0, description="weight of a side task, guessing which cards have dice; it trains a memory"
    )
    max_grad_norm: Positive = Field(0.5, description="gradients are scaled down to this norm")
    magnet: MagnetConfig = Field(default_factory=MagnetConfig)
    extra_loss: Annotated[str, PlainValidator(hook_under("ppo", "extra_loss"))] | None = Field(
        None, description="your own term of the loss, as `file.py:name`"
    )

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.games * self.rollout > 2**23:
            raise SettingError("games × rollout may be at most 8,388,608", ("games",))
        return self


class Past(Settings):
    every: Count = Field(500_000, description="steps between two snapshots for the opponent `past`")
    size: Annotated[Whole, Field(ge=1, le=1000)] = Field(
        20, description="how many of the latest snapshots are kept"
    )


class PpoKeys(GeneralKeys):
    """The general keys and PPO's own. A key that is added here is refused with other learners."""

    opponents: Annotated[
        dict[Opponent, float],
        weighted(read_opponent),
        PlainSerializer(lambda weights: {str(key): weight for key, weight in weights.items()}),
    ] = Field(
        {SELF: 1.0},
        description="`self`, `past` or an agent's spec; a list of these; or weights for them",
    )
    mix: Mix = Field(default_factory=Mix)
    past: Past = Field(default_factory=Past)
    ppo: Ppo = Field(default_factory=Ppo)
    shaping: Annotated[str, PlainValidator(hook_under("shaping"))] | None = Field(
        None, description="your own potential, as `file.py:name`, in place of the built-in one"
    )

    @property
    def is_ppo(self) -> bool:
        return self.algorithm.kind in PPOS

    def pairings(self) -> dict[tuple[Options, Opponent], float]:
        """Return the weight of each pairing of a game's options with an opponent."""
        return self.mix.pairings(self.env, self.opponents)

    def keys_without_effect(self) -> dict[str, str]:
        ignored, kind = super().keys_without_effect(), self.network.kind
        if not self.is_ppo:
            reason = "with this algorithm, whose own keys are under algorithm.options"
            ignored |= dict.fromkeys(PpoKeys.model_fields.keys() - GeneralKeys.model_fields, reason)
            if kind not in KINDS:  # Beside a user's network, the key sizes only PPO's critic.
                ignored["network.width"] = "on your own network with this algorithm"
            return ignored
        if PAST not in self.opponents:
            ignored["past"] = "without the opponent `past`"
        if not any(self.ppo.magnet.weight):
            ignored["ppo.magnet.rate"] = "without a weight in ppo.magnet.weight"
        # Of the shipped kinds, only the compiled ones can lack a memory.
        if self.network.gru or kind in KINDS.keys() - COMPILED:
            ignored["ppo.advantage_filter"] = "on a network with a memory"
        if self.shaping:
            ignored["env.reward"] = "beside `shaping`"
        return ignored

    def for_rehearsal(self, with_opponents: bool) -> Self:
        """Return a PPO run with few games, on one CPU thread so that it repeats bit for bit."""
        opponents = {name: 1.0 for name in self.opponents if with_opponents or name in (SELF, PAST)}
        games = min(self.ppo.games, max(_REHEARSAL_GAMES, len(self.pairings())))
        changes = {
            "opponents": opponents or {SELF: 1.0},
            "ppo": self.ppo.model_copy(update={"games": games}),
            "device": "cpu",
            "threads": 1,
        }
        return self.model_copy(update=changes)

    @model_validator(mode="before")
    @classmethod
    def _default_to_sb3s_network(cls, values: object) -> dict[str, Any]:
        given = cls.model_known_keys(values)  # type: ignore[operator]
        if lower_case(kind_in(given.get("algorithm"))) == "sb3":
            network = given.get("network", {})
            if isinstance(network, Mapping):
                stock = {"kind": "mlp", "inputs": "raw", "options": {"activation": "tanh"}}
                given["network"] = stock | {lower_case(key): x for key, x in network.items()}
        return dict(given)

    @model_validator(mode="after")
    def _check_against_the_algorithm(self) -> Self:
        if not self.is_ppo:
            self._check_for_another_learner()
        else:
            self._check_for_ppo()
        if self.algorithm.kind == "sb3":
            self._check_for_sb3()
        return self

    def _check_for_another_learner(self) -> None:
        """These keys set the task, so a sweep that ignored them would compare different tasks."""
        for key in ("opponents", "mix", "shaping"):
            if _is_changed(self, key):
                raise SettingError(
                    "only PPO reads it; other learners set up their own games", (key,)
                )

    def _check_for_ppo(self) -> None:
        if self.algorithm.options:
            raise SettingError("this kind reads the section `ppo`", ("algorithm", "options"))
        try:
            count = len(self.pairings())
        except SettingError as error:
            raise SettingError(f"with `env`, it gives {error}", ("mix",)) from None
        if count > self.ppo.games:
            raise SettingError(f"the mix and opponents need {count} or more", ("ppo", "games"))

    def _check_for_sb3(self) -> None:
        if self.opponents.keys() & {SELF, PAST}:
            raise SettingError("`sb3` plays only named agents, such as `trusting`", ("opponents",))
        if (self.network.kind, self.network.inputs) != ("mlp", "raw"):
            raise SettingError("`sb3` trains only the kind `mlp` on `raw` inputs", ("network",))
        unsupported = {
            ("ppo", key): _is_changed(self.ppo, key)
            for key in Ppo.model_fields
            if key not in _READ_BY_SB3
        }
        unsupported["ppo", "magnet"] = any(self.ppo.magnet.weight)
        others = {("network", "standardize"): self.network.standardize, ("shaping",): self.shaping}
        for path, is_set in [*unsupported.items(), *others.items()]:
            if is_set:
                raise SettingError("it needs the algorithm `ppo`", path)


def _is_changed(section: Settings, key: str) -> bool:
    default = type(section).model_fields[key].get_default(call_default_factory=True)
    return bool(getattr(section, key) != default)
