"""The options of a game, with their presets and checks."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from ._base import terms
from ._base.arrays import Array
from ._base.errors import DackelError, brief, suggest
from ._base.settings import (
    AnyCase,
    KeyPath,
    Listed,
    SettingError,
    Settings,
    Whole,
    lower_case,
    read_as,
    whole_number,
)
from ._engine.game import FACE_BITS, FACE_PAIRS, GAME


def _percent(value: object) -> int:
    # Fractions are refused. So is 1.0, which more likely means 100% than 1%.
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
Die = Annotated[tuple[AnimalId, ...], Field(min_length=1, max_length=terms.MAX_FACES), Listed]


class Rates(Settings):
    """One seat's memory: four probabilities in percent, which docs/rules.md defines."""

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
PRINTED_FACES = tuple(
    tuple(animal for animal in range(terms.ANIMALS) if str(animal) not in missing)
    for missing in "012 345 678 036 147 258 048 156 237 057 138 246 013 257 468".split()  # noqa: SIM905
)

_ONE_ROUND = {
    "num_players": 2,
    "memory": {"hand": 100, "focus": 60, "glance": 30, "slip": 10},
    "looks": (1, 1),
    "goal": terms.CARDS - 1,
    "specials": (0, 0, 0),
}
PRESETS: dict[str, dict[str, Any]] = {
    "tiny": _ONE_ROUND | {"animals": 2, "hand_size": 2, "dice": 2},
    "small": _ONE_ROUND | {"animals": 3, "hand_size": 3, "dice": 4},
    "large": _ONE_ROUND | {"animals": 4, "hand_size": 4, "dice": 5},
}

# Each task has a length of the dice look in ticks, and a rate of noticing per tick. In all three,
# a seat notices 91% of the dice in the end.
MEMORY_TASKS = {"memory-easy": (2, 70), "memory-medium": (4, 45), "memory-hard": (8, 26)}
OPEN = "-open"
PRESETS |= {
    name + ending: _ONE_ROUND
    | {"animals": 4, "hand_size": 6, "dice": 6, "glimpse": ending != OPEN}
    | {"memory": {"hand": 100, "focus": rate, "glance": rate, "slip": 0}}
    | {"looks": (1, ticks), "max_look": terms.MAX_TICKS}
    for name, (ticks, rate) in MEMORY_TASKS.items()
    for ending in ("", OPEN)
}


def _read_preset(value: object) -> str | None:
    name = lower_case(value)
    if name is not None and not (isinstance(name, str) and name in PRESETS):
        raise SettingError(f"unknown preset {brief(value)}; {suggest(name, PRESETS)}", ("preset",))
    return name


def _is_printed(animals: int, dice: int) -> bool:
    return (animals, dice) == (terms.ANIMALS, terms.DICE)


def _default_faces(given: dict[str, Any]) -> tuple[tuple[int, ...], ...]:
    animals, dice = given["animals"], given["dice"]
    return PRINTED_FACES if _is_printed(animals, dice) else (tuple(range(animals)),) * dice


def read_profile(value: object) -> str | Rates:
    """Check one seat's memory, which is a profile's name or a mapping of the four rates."""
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


MemorySetting = Annotated[
    str | Rates | tuple[str | Rates, ...],
    PlainValidator(_read_memory),
    PlainSerializer(_write_memory),
]


class Effect(Enum):
    """What another value of an option means to a trained network.

    A field of `Options` names its effect in its annotation. One that names none has the effect
    OBSERVATIONS, so a new option is on the safe side.
    """

    OBSERVATIONS = auto()
    """The network would meet observations of a kind that it has never seen."""
    STRATEGY = auto()
    """It is another game with other good moves, but the network can still read it."""
    NONE = auto()
    """It is the same game to the players, who can neither see the option nor act on it."""


class Options(Settings):
    """A game's options, which are the keywords of `env`, `Batch`, `gymnasium.make` and configs.

    The defaults are the printed game. A `preset` sets other keys, and those given beside it win.
    Options cannot be changed once they are made.

    Example:
        >>> options = Options(preset="small", memory="perfect")
        >>> options.dice, options.memory
        (4, 'perfect')
    """

    num_players: SeatCount = Field(3, description="seats at the table, 2 to 5")
    memory: Annotated[MemorySetting, Effect.STRATEGY] = Field(
        "average",
        description="a profile's name, a mapping of the four rates in percent, or a list with "
        "one of these per seat",
    )
    looks: Annotated[tuple[Ticks, Ticks] | None, Listed, Effect.STRATEGY] = Field(
        None,
        description="fixed ticks of the hand look and the dice look; else the start player calls",
    )
    max_look: Annotated[Ticks, Effect.STRATEGY] = Field(
        4, description="the longest look, 1 to 8 ticks"
    )
    glimpse: bool = Field(False, description="show each tick's dice once, and keep no tally")
    goal: Annotated[Whole, Field(ge=0, lt=terms.CARDS), Effect.STRATEGY] = Field(
        default_factory=lambda given: given.get("num_players", 0),
        description="the game ends at this many cards, 0 to 17; by default `num_players`",
    )
    specials: Annotated[tuple[KindCount, KindCount, KindCount], Listed, Effect.STRATEGY] = Field(
        (3, 3, 3), description="how many hides, extras and jokers, 0 to 9 each"
    )
    animals: Annotated[Whole, Field(ge=terms.MIN_ANIMALS, le=terms.ANIMALS)] = Field(
        terms.ANIMALS, description="how many animals are in play, 2 to 9: the first that many ids"
    )
    hand_size: Annotated[Whole, Field(ge=1, le=terms.HAND_SIZE)] = Field(
        terms.HAND_SIZE, description="the cards that a seat draws for a round, 1 to 10"
    )
    dice: Annotated[Whole, Field(ge=1, le=terms.DICE)] = Field(
        terms.DICE, description="dice in the box, 1 to 15"
    )
    dice_faces: Annotated[tuple[Die, ...], Listed, Effect.STRATEGY] = Field(
        default_factory=_default_faces,
        description="a list of animals for each die, by id or name. With 9 animals and 15 dice "
        "these are six different ones. Otherwise they are 1 to 9 faces, and by default each "
        "animal in play once",
    )
    max_rounds: Annotated[Whole, Field(ge=1, le=10**9), Effect.NONE] = Field(
        100, description="truncate a game that has no winner after this many rounds"
    )
    reward: Annotated[Literal["win", "shaped"], AnyCase, Effect.NONE] = Field(
        "win", description="`win` or `shaped`"
    )
    # A preset has no effect of its own. The options that it sets have theirs.
    preset: Annotated[str | None, AnyCase, Effect.NONE] = Field(
        None,
        description=f"{', '.join(f'`{name}`' for name in PRESETS)}: sets other keys, and those "
        "given beside it win",
    )

    def __init__(self, /, **values: Any) -> None:
        given = self.model_known_keys(values)  # type: ignore[operator]
        preset = _read_preset(given.get("preset"))
        super().__init__(**(PRESETS[preset] if preset else {}) | given)
        # The preset's values do not count as set by the user, so another preset replaces them.
        self.model_fields_set.intersection_update(given)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if isinstance(self.memory, tuple) and len(self.memory) != self.num_players:
            reason = f"{len(self.memory)} profiles for {self.num_players} seats"
            raise SettingError(reason, ("memory",))
        if self.looks and max(self.looks) > self.max_look:
            raise SettingError(f"{self.looks} exceeds max_look, {self.max_look}", ("looks",))
        if len(self.dice_faces) != self.dice:
            reason = f"{len(self.dice_faces)} lists of faces, but dice is {self.dice}"
            raise SettingError(reason, ("dice_faces",))
        is_printed = _is_printed(self.animals, self.dice)
        for die, faces in enumerate(self.dice_faces):
            require_in_play(faces, self, ("dice_faces", die))
            if is_printed and not len(faces) == len(set(faces)) == terms.FACES:
                raise SettingError("a die shows six different animals", ("dice_faces", die))
        return self


def options_with(*effects: Effect) -> tuple[str, ...]:
    """Name the fields of `Options` that have one of these effects, in their order."""
    names = []
    for name, field in Options.model_fields.items():
        declared = (each for each in field.metadata if isinstance(each, Effect))
        if next(declared, Effect.OBSERVATIONS) in effects:
            names.append(name)
    return tuple(names)


def require_in_play(animals: Sequence[int], options: Options, path: KeyPath) -> None:
    for place, animal in enumerate(animals):
        if animal >= options.animals:
            reason = f"the {terms.ANIMAL_NAMES[animal]} ({animal}) is not in play"
            raise SettingError(f"{reason}, since animals is {options.animals}", (*path, place))


def changed(options: Options, **changes: Any) -> Options:
    """Return a copy with these changes. Defaults that depend on them are worked out anew."""
    return Options(**options.model_dump(exclude_unset=True) | changes)


def options_from(options: Options | None, keywords: Mapping[str, Any]) -> Options:
    """Combine an optional `Options` with keywords, which win over it."""
    if options is None:
        return Options(**keywords)
    if not isinstance(options, Options):
        raise DackelError(f"options must be a dackel_env.Options, not {brief(options)}")
    return changed(options, **keywords) if keywords else options


def profiles_by_seat(options: Options) -> tuple[str | Rates, ...]:
    memory = options.memory
    return memory if isinstance(memory, tuple) else (memory,) * options.num_players


def rates_by_seat(options: Options) -> list[tuple[int, ...]]:
    """Return each seat's memory as the rates (hand, focus, glance, slip)."""
    return [
        PROFILES[profile] if isinstance(profile, str) else tuple(profile.model_dump().values())
        for profile in profiles_by_seat(options)
    ]


def has_one_round(options: Options) -> bool:
    """Whether the goal is so high that the game ends after its first round."""
    return options.goal >= terms.COPIES * options.animals


def blank_game(options: Options) -> Array:
    """Return the engine's record of a game, as bytes, with only the options filled in."""
    game = np.zeros(1, GAME)
    for name in ("num_players", "goal", "max_look", "glimpse", "animals", "max_rounds"):
        game[name] = getattr(options, name)
    game["full_hand"], game["dice_count"] = options.hand_size, options.dice
    faces = np.zeros((terms.DICE, 2 * FACE_PAIRS), np.uint8)
    for die, animals in enumerate(options.dice_faces):
        game["face_count"][0, die], faces[die, : len(animals)] = len(animals), animals
    game["face_pairs"] = faces[:, ::2] | faces[:, 1::2] << FACE_BITS
    game["memory"][0, : options.num_players] = rates_by_seat(options)
    game["fixed_hand_ticks"], game["fixed_dice_ticks"] = options.looks or (0, 0)
    game["special_mix"] = options.specials
    game["shaped"] = options.reward == "shaped"
    game["dealt_round"] = terms.NOBODY
    return game.view(np.int8)
