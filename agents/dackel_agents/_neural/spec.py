"""The `network` section of a config, which checkpoints store too."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from dackel_env._base.errors import brief, suggest
from dackel_env._base.settings import AnyCase, SettingError, Settings, Whole, lower_case, read_as

Depth = Annotated[Whole, Field(ge=1, le=16)]


class _Mlp(Settings):
    activation: Annotated[Literal["relu", "tanh"], AnyCase] = "relu"


class _Recurrent(Settings):
    layers: Depth = 1


class _Transformer(Settings):
    layers: Depth = 1
    heads: Annotated[Whole, Field(ge=1, le=64)] = 4
    window: Annotated[Whole, Field(ge=1, le=1024)] = 16


# Each built-in kind of network, with the settings that its `options` may hold.
KINDS: dict[str, type[Settings]] = {
    "animals": Settings,
    "mlp": _Mlp,
    "gru": _Recurrent,
    "lstm": _Recurrent,
    "transformer": _Transformer,
}
INPUTS = ("derived", "raw")


def shipped_or_own(names: tuple[str, ...]) -> BeforeValidator:
    """Return a validator that accepts one of these names, or a user's `file.py:Name`."""

    def read(value: object) -> object:
        if isinstance(value, str) and ":" in value:
            return value
        if lower_case(value) not in names:
            raise SettingError(f"{brief(value)} is no file.py:Name; {suggest(value, names)}")
        return lower_case(value)

    return BeforeValidator(read)


def _number_or_text(text: str) -> Any:
    try:
        value = json.loads(text.lower())
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, int | float) else text


def _typed(value: object) -> Any:
    """Turn keyword values into plain JSON data, and text that spells a number into that."""
    if isinstance(value, Mapping):
        return {str(key): _typed(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_typed(each) for each in value]
    if isinstance(value, float):
        return float(value)
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, str | int | float | None):
        raise SettingError(f"{brief(value)} cannot be stored; give a number, a text or a list")
    return _number_or_text(value) if isinstance(value, str) else value


# Keywords for a user's class. Text that spells a number, `true` or `false` is converted.
Keywords = Annotated[dict[str, Any], BeforeValidator(_typed)]


class NetworkSpec(Settings):
    kind: Annotated[str, shipped_or_own(tuple(KINDS))] = Field(
        "animals",
        description="`animals`, `mlp`, `gru`, `lstm`, `transformer`, or your `file.py:Class`",
    )
    inputs: Annotated[str, shipped_or_own(INPUTS)] = Field(
        "derived", description="`derived`, `raw`, or your own as `file.py:function`"
    )
    standardize: bool = Field(
        False, description="centre and scale each input by its mean and spread in random play"
    )
    options: Keywords = Field(default_factory=dict, description="keywords for the network's class")
    width: Annotated[Whole, Field(ge=1, le=4096)] = Field(
        64, description="units in a shipped network's layers, and in the critic"
    )
    animal_width: Annotated[Whole, Field(ge=1, le=1024)] = Field(
        24, description="units per animal, for `animals`"
    )
    gru: Annotated[Whole, Field(ge=0, le=256)] = Field(
        0, description="for `animals`, the units per animal of a GRU; 0 for no memory"
    )

    @property
    def keywords(self) -> dict[str, Any]:
        """The keywords for the network's class: `options`, plus a built-in kind's defaults."""
        if self.kind not in KINDS:
            return self.options
        return read_as(KINDS[self.kind], self.options).model_dump()

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.kind == "animals" and self.inputs != "derived":
            raise SettingError(
                "the kind `animals` reads `derived`; set another kind, such as `mlp`", ("inputs",)
            )
        if self.kind == "animals" and self.options:
            raise SettingError("the kind `animals` takes no options", ("options",))
        if self.kind == "animals" and self.standardize:
            raise SettingError(
                "the kind `animals` needs the inputs of all animals on one scale",
                ("standardize",),
            )
        if self.gru and self.kind != "animals":
            raise SettingError("a GRU needs the network kind `animals`", ("gru",))
        try:
            keywords = self.keywords
        except SettingError as error:
            raise SettingError(error.reason, ("options", *error.path)) from None
        if self.kind == "transformer" and self.width % keywords["heads"]:
            raise SettingError(
                f"it must be a multiple of {keywords['heads']}, the number of heads", ("width",)
            )
        return self
