"""The settings of `dackel play`, which the terminal game and the browser game share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, repeat
from pathlib import Path

from pydantic import Field

from dackel_env import DackelError, GameRecord, Options, read_records
from dackel_env._base.settings import MAX_SEED, Seed, Settings
from dackel_env._shared import MAX_LABEL, require_appendable

from .lineup import Opponent

DEFAULT_TICK, LONGEST_TICK = 4.0, 3600


class PlayConfig(Settings):
    """The keys that `dackel play --set` can change."""

    seed: Seed | None = None
    env: Options = Field(default_factory=Options)


@dataclass(frozen=True)
class PlaySettings:
    """The checked arguments of `dackel play`, unless it runs a study."""

    config: PlayConfig
    opponents: Sequence[Opponent] = ()
    tick: float = DEFAULT_TICK
    probe: bool = False
    participant: str | None = None
    save: Path | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.tick <= LONGEST_TICK:
            raise DackelError(
                f"--tick {self.tick} is not a number of seconds from 0 to {LONGEST_TICK}"
            )
        read_label(self.participant)
        if self.save:
            require_appendable(self.save)

    def saved_games(self) -> Iterator[GameRecord]:
        """Yield the games that people have already played into the save file."""
        if self.save and self.save.exists():
            yield from (record for record in read_records(self.save) if any(record.people))


def unused_seeds(first: int | None, played: Iterable[GameRecord]) -> Iterator[int | None]:
    """Count up from the seed `first`, skipping those of `played`, so that no deal comes twice.

    Without a first seed, every seed is None, and each game then draws a random one.
    """
    if first is None:
        return repeat(None)
    used = {record.seed for record in played}
    seeds = (number % (MAX_SEED + 1) for number in count(first))
    return (seed for seed in seeds if seed not in used)


def read_label(text: str | None) -> str | None:
    """Check a participant's label, and return it without outer spaces, or None if it is empty."""
    label = (text or "").strip()
    if len(label) > MAX_LABEL or not label.isprintable():
        raise DackelError(f"A participant's label has at most {MAX_LABEL} printable characters.")
    if "{{" in label or "${" in label:  # Everyone with such a link would count as one person.
        raise DackelError(f"The label {label} is a placeholder that was never filled in.")
    return label or None
