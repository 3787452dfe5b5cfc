"""The settings of a tournament, which are the keys of its config."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from dackel_env import Options
from dackel_env._base.settings import AnyCase, Real, Seed, SettingError, Settings, Whole

from .entrants import (
    NamedSpec,
    read_entrant,
    read_entrants,
    require_distinct_names,
    with_numbered_namesakes,
)

MAX_AGENTS = 1000
MAX_GAMES = 10**8

_AsText = PlainSerializer(lambda agent: str(agent))
_Agent = Annotated[
    NamedSpec, PlainValidator(lambda given: read_entrant(given, ("agents",))), _AsText
]
_Field = Annotated[
    NamedSpec, PlainValidator(lambda given: read_entrant(given, ("field",))), _AsText
]


def _read_judge(given: object) -> NamedSpec | bool:
    if str(given).lower() in ("true", "false"):
        return str(given).lower() == "true"
    judge = read_entrant(given, ("judge",))
    if judge.spec.memory:
        raise SettingError(
            "a judge plays with the memory of the seat that it judges, and has none of its own"
        )
    return judge


_Judge = Annotated[
    NamedSpec | bool,
    PlainValidator(_read_judge),
    PlainSerializer(lambda judge: judge if isinstance(judge, bool) else str(judge)),
]


class TournamentConfig(Settings):
    agents: Annotated[
        tuple[_Agent, ...],
        Field(min_length=1, max_length=MAX_AGENTS),
        BeforeValidator(lambda given: read_entrants(given, ("agents",))),
    ] = Field(description="a list of specs, or a mapping from names to specs")
    field: _Field | None = Field(None, description="seat each agent alone among copies of this one")
    judge: _Judge | None = Field(
        None, description="the agent that adjusts win shares for luck, or `true` for the field"
    )
    games: Annotated[Whole, Field(ge=1, le=MAX_GAMES)] = Field(
        1000, description="each agent's games, rounded up to whole deals"
    )
    until_clear: bool = Field(
        False, description="stop before `games` once every comparison is settled"
    )
    seed: Seed = Field(0, description="fixes the deals, the line-ups and the agents' choices")
    env: Options = Field(default_factory=Options, description="the environment's options")
    records: bool = Field(False, description="keep a record of every game; needs an output folder")
    reuse_replies: bool = Field(
        False, description="vouch that the folder's replies are the present language model's"
    )
    on_illegal: Annotated[Literal["fail", "random"], AnyCase] = Field(
        "fail",
        description="`fail` leaves an agent out after an illegal action; `random` plays a legal "
        "one instead, and counts it",
    )
    time_limit: Annotated[Real, Field(gt=0)] | None = Field(
        None, description="seconds that your own agent may take for one call of `act`"
    )
    batch_size: Annotated[Whole, Field(ge=1, le=2**16)] | None = Field(
        None, description="games per part, by default thousands; it never changes a result"
    )

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        require_distinct_names([*self.agents, *filter(None, [self.field])])
        if self.until_clear and len(self.agents) == 1 and not self.field:
            reason = "one agent without a field has nothing to be compared with"
            raise SettingError(reason, ("until_clear",))
        if self.judge and not self.field:
            raise SettingError("adjusted win shares need a field", ("judge",))
        return self


def agents_and_field(config: TournamentConfig) -> list[NamedSpec]:
    """Return the agents and then the field. Games refer to them by their index in this list."""
    return with_numbered_namesakes([*config.agents, *filter(None, [config.field])])


def judge_of(config: TournamentConfig) -> NamedSpec | None:
    """Return the agent that adjusts the win shares, if any. `judge: true` means the field."""
    return config.field if config.judge is True else config.judge or None


def repeatable_config(config: TournamentConfig) -> dict[str, Any] | None:
    """Return a config as plain data that `--config` can read, or None if it has a Python object.

    Only the game's options that were set are listed, so that the goal still follows the seats.
    """
    agents = [*config.agents, config.field, config.judge]
    if any(isinstance(each, NamedSpec) and callable(each.spec.source) for each in agents):
        return None
    *ranked, field, judge = (a.as_setting() if isinstance(a, NamedSpec) else a for a in agents)
    env = config.env.model_dump(mode="json", exclude_unset=True)
    others = config.model_dump(mode="json", exclude={"batch_size", "records", "reuse_replies"})
    return others | {"agents": ranked, "field": field, "judge": judge, "env": env}
