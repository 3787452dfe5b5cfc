"""The options of a game, checked once."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from ._base import terms
from ._base.arrays import Array
from ._base.errors import brief, suggest
from ._base.settings import (
    AnyCase,
    Listed,
    SettingError,
    Settings,
    Whole,
    lower_case,
    read_as,
    whole_number,
)
from ._engine.game import GAME


def _percent(value: object) -> int:
    # Even 1.0 is refused, since it more likely means 100 than 1.
    try:
        is_fraction = "." in str(value) and 0 < float(str(value)) <= 1
    except ValueError:
        is_fraction = False
    if is_fraction:
        raise SettingError(
            f"rates are whole percent: write {float(str(value)) * 100:.0f} for {value}"
        )
    return whole_number(value)


def _id_or_name(names: Sequence[str]) -> BeforeValidator:
    def read(value: object) -> int:
        name = lower_case(value)
        if isinstance(name, str) and name.isalpha():
            if name not in names:
                raise SettingError(f"unknown name {brief(value)}; {suggest(name, names)}")
            return names.index(name)
        return whole_number(value)

    return BeforeValidator(read)


Percent = Annotated[int, Field(ge=0, le=terms.PERCENT), BeforeValidator(_percent)]
AnimalId = Annotated[int, Field(ge=0, lt=terms.ANIMALS), _id_or_name(terms.ANIMAL_NAMES)]
SpecialId = Annotated[int, Field(ge=0, lt=terms.KINDS), _id_or_name(terms.SPECIAL_NAMES)]
SeatCount = Annotated[Whole, Field(ge=terms.MIN_SEATS, le=terms.MAX_SEATS)]
Ticks = Annotated[Whole, Field(ge=1, le=terms.MAX_TICKS)]
KindCount = Annotated[Whole, Field(ge=0, le=terms.MAX_OF_A_KIND)]
Die = Annotated[tuple[AnimalId, ...], Field(min_length=terms.FACES, max_length=terms.FACES), Listed]


class Rates(Settings):
    """How well one seat notices, in percent."""

    hand: Percent
    focus: Percent
    glance: Percent
    slip: Percent


PROFILES = {
    "perfect": (100, 100, 100, 0),
    "sharp": (70, 60, 35, 2),
    "average": (50, 40, 20, 5),
    "hazy": (40, 25, 12, 10),
}
DEFAULT_FACES = tuple(
    tuple(animal for animal in range(terms.ANIMALS) if str(animal) not in missing)
    for missing in "012 345 678 036 147 258 048 156 237 057 138 246 013 257 468".split()  # noqa: SIM905
)


def read_profile(value: object) -> str | Rates:
    if isinstance(value, Mapping | Rates):
        return read_as(Rates, value)
    name = lower_case(value)
    if not isinstance(name, str) or name not in PROFILES:
        raise SettingError(f"unknown memory profile {brief(value)}; {suggest(name, PROFILES)}")
    return name


def _read_memory(value: object) -> Any:
    if not isinstance(value, list | tuple):
        return read_profile(value)
    profiles = []
    for seat, profile in enumerate(value):
        try:
            profiles.append(read_profile(profile))
        except SettingError as error:
            raise SettingError(error.reason, (seat, *error.path)) from None
    return tuple(profiles)


def _write_memory(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_write_memory(profile) for profile in value]
    return value if isinstance(value, str) else value.model_dump()


Memory = Annotated[
    str | Rates | tuple[str | Rates, ...],
    PlainValidator(_read_memory),
    PlainSerializer(_write_memory),
]


class Options(Settings):
    """The keywords of `env`, `Batch`, `gymnasium.make` and a config's `env:` section."""

    num_players: SeatCount = Field(3, description="seats at the table, 2 to 5")
    memory: Memory = Field(
        "average",
        description="a profile's name, a mapping of the four rates in percent, or a list with "
        "one of these per seat",
    )
    looks: Annotated[tuple[Ticks, Ticks] | None, Listed] = Field(
        None,
        description="fixed ticks of the hand look and the dice look; else the start player calls",
    )
    max_look: Ticks = Field(4, description="the longest look, 1 to 8 ticks")
    glimpse: bool = Field(False, description="show each tick's dice once, and keep no tally")
    goal: Annotated[Whole, Field(ge=0, lt=terms.CARDS)] = Field(
        default_factory=lambda given: given.get("num_players", 0),
        description="the game ends at this many cards, 0 to 17; by default `num_players`",
    )
    specials: Annotated[tuple[KindCount, KindCount, KindCount], Listed] = Field(
        (3, 3, 3), description="how many hides, extras and jokers, 0 to 9 each"
    )
    dice_faces: Annotated[
        tuple[Die, ...], Field(min_length=terms.DICE, max_length=terms.DICE), Listed
    ] = Field(DEFAULT_FACES, description="15 lists of six different animals, by id or name")
    max_rounds: Annotated[Whole, Field(ge=1, le=10**9)] = Field(
        100, description="truncate a game that has no winner after this many rounds"
    )
    reward: Annotated[Literal["win", "shaped"], AnyCase] = Field(
        "win", description="`win` or `shaped`"
    )

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if isinstance(self.memory, tuple) and len(self.memory) != self.num_players:
            reason = f"{len(self.memory)} profiles for {self.num_players} seats"
            raise SettingError(reason, ("memory",))
        if self.looks and max(self.looks) > self.max_look:
            raise SettingError(f"{self.looks} exceeds max_look, {self.max_look}", ("looks",))
        for die, faces in enumerate(self.dice_faces):
            if len(set(faces)) != terms.FACES:
                raise SettingError("a die shows six different animals", ("dice_faces", die))
        return self


def changed(options: Options, **changes: Any) -> Options:
    """Other options. A goal that was left out goes on following the number of seats."""
    return Options(**options.model_dump(exclude_unset=True) | changes)


def profiles_by_seat(options: Options) -> tuple[str | Rates, ...]:
    memory = options.memory
    return memory if isinstance(memory, tuple) else (memory,) * options.num_players


def rates_by_seat(options: Options) -> list[tuple[int, ...]]:
    return [
        PROFILES[profile] if isinstance(profile, str) else tuple(profile.model_dump().values())
        for profile in profiles_by_seat(options)
    ]


def blank_game(options: Options) -> Array:
    """The bytes of a game that holds its options and nothing else."""
    game = np.zeros(1, GAME)
    for name in ("num_players", "goal", "max_look", "glimpse", "dice_faces", "max_rounds"):
        game[name] = getattr(options, name)
    game["memory"][0, : options.num_players] = rates_by_seat(options)
    game["fixed_hand_ticks"], game["fixed_dice_ticks"] = options.looks or (0, 0)
    game["special_mix"] = options.specials
    game["shaped"] = options.reward == "shaped"
    game["dealt_round"] = terms.NOBODY
    return game.view(np.int8)
