"""The keys of a study's config, which `dackel play --study` reads."""

from functools import cached_property
from typing import Annotated, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    StringConstraints,
    TypeAdapter,
    field_validator,
    model_validator,
)

from dackel_env import DackelError, Options
from dackel_env._base.errors import brief
from dackel_env._base.settings import (
    Real,
    Seed,
    SettingError,
    Settings,
    Whole,
    as_list,
    read_as,
)
from dackel_env._shared import MAX_LABEL, changed

from .._roster.in_configs import read_spec
from .lineup import LineUp, Opponent, line_up
from .settings import DEFAULT_TICK, LONGEST_TICK

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _read_opponent(text: object) -> Opponent:
    spec = read_spec(text, ("conditions",))
    try:
        return Opponent.of(str(text), spec)
    except DackelError as error:
        raise SettingError(str(error)) from None


class Condition(Settings):
    """The kind of game that one group of participants plays."""

    opponents: Annotated[
        tuple[Annotated[Opponent, PlainValidator(_read_opponent)], ...], BeforeValidator(as_list)
    ] = Field(default_factory=tuple)
    """One agent for all other seats, or one for each. By default it is the strongest."""
    env: Options = Field(default_factory=Options)
    """The game's options."""
    tick: Annotated[Real, Field(gt=0, le=LONGEST_TICK)] = DEFAULT_TICK
    """How many seconds one tick of a look lasts."""
    probe: bool = False
    """Whether participants are asked after each look what they remember."""

    @cached_property
    def line_up(self) -> LineUp:
        options = self.env
        if len(self.opponents) > 1 and "num_players" not in options.model_fields_set:
            options = changed(options, num_players=len(self.opponents) + 1)
        return line_up(self.opponents, options)

    @model_validator(mode="after")
    def _opponents_fit_the_game(self) -> Self:
        try:
            _ = self.line_up
        except DackelError as error:
            raise SettingError(str(error), ("opponents",)) from None
        return self


def _read_practice(value: object) -> Condition | bool:
    if isinstance(value, dict | Condition):
        return read_as(Condition, value)
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValueError:
        raise SettingError(
            f"expected true, false or the keys of a condition, not {brief(value)}"
        ) from None


class StudyConfig(Settings):
    """A study: what participants agree to, which games they play, and what they get at the end."""

    consent: Text
    """The text that a participant must agree to before anything is stored."""
    games: Annotated[Whole, Field(ge=1)]
    """How many games each participant finishes, not counting the practice game."""
    conditions: Annotated[
        dict[Annotated[Text, Field(max_length=MAX_LABEL)], Condition], Field(min_length=1)
    ]
    """The conditions by name. Each participant stays in one of them."""
    practice: Annotated[Condition | bool, PlainValidator(_read_practice)] = True
    """The game that comes first: True for one in the participant's condition, False for none."""
    feedback: bool = False
    """Whether participants get a review and a replay after each game."""
    completion: Text | None = None
    """A code or a link, which the page receives only after the last game."""
    seed: Seed | None = None
    """The first game's seed, from which later games count up. By default all seeds are random."""

    @field_validator("completion", mode="before")
    @classmethod
    def _is_not_left_blank(cls, value: object) -> object:
        """Refuse a blank value, which participants would notice only after their last game."""
        if value is None:
            raise SettingError("give a code or a link (in quotes if it has a #), or remove the key")
        return value

    def condition_for(self, name: str, is_practice: bool) -> Condition:
        """Return the settings for a game of a participant in the condition `name`."""
        if is_practice and isinstance(self.practice, Condition):
            return self.practice
        return self.conditions[name]
