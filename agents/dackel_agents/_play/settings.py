"""What `dackel play` was asked for, in the terminal and in the browser alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from dackel_env import DackelError, Options
from dackel_env._base.settings import Seed, Settings
from dackel_env._shared import MAX_LABEL, require_appendable

from .lineup import Opponent


class PlayConfig(Settings):
    seed: Seed | None = None
    env: Options = Field(default_factory=Options)


@dataclass(frozen=True)
class PlaySettings:
    config: PlayConfig
    opponents: Sequence[Opponent] = ()
    tick: float = 4.0
    probe: bool = False
    participant: str | None = None
    save: Path | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.tick <= 3600:
            raise DackelError(f"--tick {self.tick} is not a number of seconds from 0 to 3600")
        read_label(self.participant)
        if self.save:
            require_appendable(self.save)


def read_label(text: str | None) -> str | None:
    """A participant's label as it is stored."""
    label = (text or "").strip()
    if len(label) > MAX_LABEL or not label.isprintable():
        raise DackelError(f"A participant's label has at most {MAX_LABEL} printable characters.")
    return label or None
