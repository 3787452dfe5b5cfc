"""The keys of a config's section `ppo`."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from dackel_env._base.settings import AnyCase, Real, SettingError, Settings, Whole

from .choices import hook_under


def _from_to(value: object) -> object:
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
Schedule = Annotated[tuple[Weight, Weight], BeforeValidator(_from_to)]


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
        64, description="moves per game between two updates"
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
    entropy: Schedule = Field((0.02, 0.002), description="the entropy bonus, likewise")
    gamma: Share = Field(1.0, description="the discount, per decision of the same seat")
    gae_lambda: Share = Field(0.7, description="λ of the advantage estimate")
    advantage_filter: Annotated[Real, Field(ge=0, lt=1)] = Field(
        0.0, description="the share of decisions that an update skips, mostly of small advantage"
    )
    clip: Positive = Field(0.2, description="the range of the clipped objective")
    value_loss: Weight = Field(1.0, description="weight of the critic's loss")
    dice_loss: Weight = Field(
        0.0, description="weight of a side task, guessing which cards have dice; it teaches a GRU"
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
