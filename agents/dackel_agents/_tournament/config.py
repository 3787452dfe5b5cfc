"""What a tournament is made of."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator

from dackel_env import Options
from dackel_env._base.settings import KeyPath, Seed, SettingError, Settings, Whole, as_list
from dackel_env._shared import read_profile

from .._specs.in_configs import read_spec
from .._specs.spec import Spec

MAX_AGENTS = 1000
MAX_GAMES = 10**8


@dataclass(frozen=True)
class Entrant:
    name: str
    spec: Spec
    memory: str | None = None


def _entrant(key: KeyPath) -> PlainValidator:
    def read(given: Any) -> Entrant:
        if isinstance(given, Entrant):
            return given
        if callable(given):
            return Entrant(str(Spec(given)), Spec(given))
        if hasattr(given, "act"):
            raise SettingError("give the agent's class, since each seat needs its own instance")
        spec = read_spec(given, key)
        keywords = dict(spec.keywords)
        memory = str(read_profile(str(keywords.pop("memory")))) if "memory" in keywords else None
        return Entrant(str(given), replace(spec, keywords=keywords), memory)

    return PlainValidator(read)


_ByName = PlainSerializer(lambda entrant: entrant.name)


class TournamentConfig(Settings):
    agents: Annotated[
        tuple[Annotated[Entrant, _entrant(("agents",)), _ByName], ...],
        Field(min_length=1, max_length=MAX_AGENTS),
        BeforeValidator(as_list),
    ] = Field(description="their specs; `,memory=PROFILE` after one goes with it to every seat")
    field: Annotated[Entrant, _entrant(("field",)), _ByName] | None = Field(
        None, description="seat each agent alone among copies of this one"
    )
    games: Annotated[Whole, Field(ge=1, le=MAX_GAMES)] = Field(
        1000, description="each agent's games, rounded up to whole deals"
    )
    seed: Seed = Field(0, description="fixes the deals, the line-ups and the agents' choices")
    env: Options = Field(default_factory=Options, description="the environment's options")
    records: bool = Field(False, description="keep a record of every game; needs an output folder")
    batch_size: Annotated[Whole, Field(ge=1, le=2**16)] | None = Field(
        None, description="deals per part, by default 512 to 16,384; it never changes a result"
    )


def entrants_of(config: TournamentConfig) -> list[Entrant]:
    """The agents, then the field. Results refer to them by their place in this list."""
    return [*config.agents, *([config.field] if config.field else [])]
