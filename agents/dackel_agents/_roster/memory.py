"""A memory that goes with an agent to whichever seat it takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from dackel_env import DackelError, Options
from dackel_env._base.settings import SettingError
from dackel_env._shared import changed, profiles_by_seat, rates_by_seat, read_profile

from .spec import Spec

RATES = ("hand", "focus", "glance", "slip")


@dataclass(frozen=True)
class SeatMemory:
    """From `memory=hazy`, `memory.slip=20` or both. What it leaves open is the seat's own."""

    profile: str | None = None
    rates: tuple[tuple[str, Any], ...] = ()

    def __str__(self) -> str:
        profile = [self.profile] if self.profile else []
        return ", ".join([*profile, *(f"{name} {rate}" for name, rate in self.rates)])


def split_memory(spec: Spec) -> tuple[Spec, SeatMemory | None]:
    """The spec without its memory keywords, and the memory that they give."""
    keywords = dict(spec.keywords)
    try:
        profile = str(read_profile(str(keywords.pop("memory")))) if "memory" in keywords else None
    except SettingError as error:
        raise SettingError(
            f"memory= is the seat's, never an agent's own keyword: {error}"
        ) from None
    keys = [key for key in keywords if key.lower().startswith("memory.")]
    given = {key.lower().removeprefix("memory."): keywords.pop(key) for key in keys}
    try:
        checked: Any = read_profile(dict.fromkeys(RATES, 0) | given)
    except SettingError as error:
        raise SettingError(f"memory.{error}") from None
    rates = tuple((name, getattr(checked, name)) for name in RATES if name in given)
    return replace(spec, keywords=keywords), SeatMemory(
        profile, rates
    ) if profile or rates else None


def require_no_seat_memory(spec: Spec) -> None:
    if split_memory(spec)[1]:
        raise DackelError(
            f"agent {spec}: memory= sets the memory of an agent's seat, and here it has none of "
            "its own. Set the game's option memory instead"
        )


def with_memories(options: Options, memories: Sequence[SeatMemory | None]) -> Options:
    """The options for a table whose seats hold agents with these memories."""
    if not any(memories):
        return options
    seats = list(zip(memories, profiles_by_seat(options), strict=True))
    profiles = [(memory and memory.profile) or own for memory, own in seats]
    rates = rates_by_seat(changed(options, memory=profiles))
    for seat, memory in enumerate(memories):
        if memory and memory.rates:
            profiles[seat] = read_profile(
                dict(zip(RATES, rates[seat], strict=True)) | dict(memory.rates)
            )
    return changed(options, memory=profiles)
