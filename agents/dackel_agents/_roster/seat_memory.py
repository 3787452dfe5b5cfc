"""The memory rates that an agent takes to its seat, as in `racer,memory=hazy`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from dackel_env import Options
from dackel_env._base.settings import SettingError
from dackel_env._shared import changed, profiles_by_seat, rates_by_seat, read_profile

RATES = ("hand", "focus", "glance", "slip")


@dataclass(frozen=True)
class SeatMemory:
    """A spec's `memory=hazy`, `memory.slip=20` or both. Rates left open come from the game."""

    profile: str | None = None
    rates: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def read(cls, keywords: Mapping[str, Any]) -> Self | None:
        """Check a spec's memory keywords. Return None if there are none."""
        given = {key.lower().removeprefix("memory."): value for key, value in keywords.items()}
        if not given:
            return None
        try:
            profile = str(read_profile(str(given.pop("memory")))) if "memory" in given else None
        except SettingError as error:
            raise SettingError(
                f"memory= is the seat's, never an agent's own keyword: {error}"
            ) from None
        try:
            checked = read_profile(dict.fromkeys(RATES, 0) | given)
        except SettingError as error:
            raise SettingError(f"memory.{error}") from None
        return cls(
            profile, tuple((name, getattr(checked, name)) for name in RATES if name in given)
        )

    @property
    def keywords(self) -> dict[str, Any]:
        """The keywords that give this memory in a spec."""
        profile = {"memory": self.profile} if self.profile else {}
        return profile | {f"memory.{name}": rate for name, rate in self.rates}

    def __str__(self) -> str:
        profile = [self.profile] if self.profile else []
        return ", ".join([*profile, *(f"{name} {rate}" for name, rate in self.rates)])


def is_memory_key(key: str) -> bool:
    return key.strip().lower().partition(".")[0] == "memory"


def with_memories(options: Options, memories: Sequence[SeatMemory | None]) -> Options:
    """Return the options for a table whose seats hold agents with these memories."""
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
