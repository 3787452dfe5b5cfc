"""The description of a network, which configs and checkpoints share. It needs no torch."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dackel_env._base.settings import AnyCase, SettingError, Settings, Whole


class NetworkSpec(Settings):
    kind: Annotated[Literal["animals", "mlp"], AnyCase] = Field(
        "animals", description="`animals` shares its weights across the nine animals; or `mlp`"
    )
    width: Annotated[Whole, Field(ge=1, le=4096)] = Field(
        64, description="units in the layers that see the whole table"
    )
    animal_width: Annotated[Whole, Field(ge=1, le=1024)] = Field(
        24, description="units per animal, for `animals`"
    )
    gru: Annotated[Whole, Field(ge=0, le=256)] = Field(
        0, description="units per animal of a GRU that lasts through a seat's game; 0 for none"
    )

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.gru and self.kind != "animals":
            raise SettingError("a GRU needs the network kind `animals`", ("gru",))
        return self
