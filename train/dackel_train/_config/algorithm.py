"""The keys of a config's section `algorithm`."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    WrapSerializer,
    field_validator,
)

from dackel_agents._neural.spec import Keywords, shipped_or_own
from dackel_env._base.settings import Settings, lower_case

from .choices import hook_under

# These two read the section `ppo`. All others are built from a `Setup` and their `options`.
PPOS = ("ppo", "sb3")
KINDS = (*PPOS, "nfsp", "psro", "rnad")


class AlgorithmSpec(Settings):
    kind: Annotated[str, shipped_or_own(KINDS)] = Field(
        "ppo",
        description="`ppo`, `nfsp`, `psro`, `rnad`, `sb3` for the stock `MaskablePPO`, or your "
        "`file.py:Class`",
    )
    options: Keywords = Field(default_factory=dict, description="keywords for the learner's class")

    @field_validator("kind")
    @classmethod
    def _find_own_code(cls, value: str) -> str:
        return hook_under("algorithm", "kind")(value) if ":" in value else value


def _as_section(value: object) -> object:
    """A bare name is short for `{kind: name}`."""
    return value if isinstance(value, Mapping | AlgorithmSpec) else {"kind": value}


def kind_in(section: object) -> object:
    """Before the section has been checked."""
    if isinstance(section, Mapping):
        return next((kind for key, kind in section.items() if lower_case(key) == "kind"), None)
    return section


def _shortest(spec: AlgorithmSpec, as_usual: SerializerFunctionWrapHandler) -> Any:
    return as_usual(spec) if spec.options else str(spec.kind)


AlgorithmSection = Annotated[AlgorithmSpec, BeforeValidator(_as_section), WrapSerializer(_shortest)]
