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

from .agents_and_hooks import hook_under

# These learners read the section `ppo`.
PPOS = ("ppo", "sb3")
# These are built as a user's learner is, from a `Setup` and `algorithm.options`. They need the CPU.
BASELINES = ("nfsp", "psro", "rnad")
KINDS = (*PPOS, *BASELINES)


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
    """Read `algorithm: nfsp` as `algorithm: {kind: nfsp}`."""
    return value if isinstance(value, Mapping | AlgorithmSpec) else {"kind": value}


def kind_in(section: object) -> object:
    """Return the kind that a section `algorithm` names, before that section has been checked."""
    if isinstance(section, Mapping):
        return next((kind for key, kind in section.items() if lower_case(key) == "kind"), None)
    return section


def _shortest(spec: AlgorithmSpec, as_usual: SerializerFunctionWrapHandler) -> Any:
    """Write a section without options as its bare kind."""
    return as_usual(spec) if spec.options else str(spec.kind)


AlgorithmSection = Annotated[AlgorithmSpec, BeforeValidator(_as_section), WrapSerializer(_shortest)]
