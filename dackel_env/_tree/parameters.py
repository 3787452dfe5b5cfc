"""Converts between `Options` and OpenSpiel's game parameters, which are flat and typed.

OpenSpiel separates parameters by commas, so we write a list with spaces, and an inner list with
slashes. OpenSpiel fills in the value in `LEFT_OUT` for each key that the caller omits.
"""

from typing import Any

from .._base.settings import SettingError
from .._base.terms import ANIMAL_NAMES, RATE_NAMES
from .._options import Options, Rates, profiles_by_seat

# `players` is OpenSpiel's own name for `num_players`.
LEFT_OUT: dict[str, int | str | bool] = {"players": -1} | {
    name: {int: -1, bool: False}.get(field.annotation, "")  # type: ignore[arg-type]
    for name, field in Options.model_fields.items()
}


def given_in(filled_in: dict[str, Any]) -> dict[str, Any]:
    """Pick out the parameters that the caller of `pyspiel.load_game` gave.

    No option takes -1 or the empty text, so these were filled in. But `glimpse=False` may have been
    given, to overrule a preset. OpenSpiel lists the given keys first, in alphabetical order, so
    that is the case if `glimpse` comes before `preset`.
    """
    names = list(filled_in)
    overrules = filled_in["preset"] and names.index("glimpse") < names.index("preset")
    return {
        name: value
        for name, value in filled_in.items()
        if value != LEFT_OUT[name] or (name == "glimpse" and overrules)
    }


def options_in(parameters: dict[str, Any]) -> Options:
    """Read OpenSpiel's parameters as `Options`."""
    given = dict(parameters)
    if (seats := given.pop("players", None)) is not None and (
        given.setdefault("num_players", seats) != seats
    ):
        raise SettingError(
            f"it is {seats}, but num_players is {given['num_players']}", ("players",)
        )
    for name in given.keys() & {"looks", "specials", "memory", "dice_faces"}:
        if "," in given[name]:
            raise SettingError("OpenSpiel cannot store a comma; write spaces instead", (name,))
        given[name] = given[name].split()
    if given.get("looks") == ["none"]:
        given["looks"] = None
    if "dice_faces" in given:
        given["dice_faces"] = [die.split("/") for die in given["dice_faces"]]
    if "memory" in given:
        profiles = [_read_profile(profile) for profile in given["memory"]]
        given["memory"] = profiles[0] if len(profiles) == 1 else profiles
    return Options(**given)


def parameters_from(options: Options) -> dict[str, Any]:
    """Write the options that the user set as OpenSpiel's parameters."""
    written = options.model_dump() | {
        "looks": " ".join(map(str, options.looks or ["none"])),
        "specials": " ".join(map(str, options.specials)),
        "memory": " ".join(map(_write_profile, profiles_by_seat(options))),
        "dice_faces": " ".join(
            "/".join(ANIMAL_NAMES[animal] for animal in die) for die in options.dice_faces
        ),
    }
    if not isinstance(options.memory, tuple):
        written["memory"] = _write_profile(options.memory)
    names = options.model_fields_set - (set() if options.preset else {"preset"})
    return {name: value for name, value in written.items() if name in names}


def _read_profile(text: str) -> str | dict[str, str]:
    rates = text.split("/")
    return dict(zip(RATE_NAMES, rates, strict=True)) if len(rates) == len(RATE_NAMES) else text


def _write_profile(profile: str | Rates) -> str:
    return (
        profile if isinstance(profile, str) else "/".join(map(str, profile.model_dump().values()))
    )
