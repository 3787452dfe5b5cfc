"""Game records: JSON Lines, a game a line."""

import json
import math
import os
import pkgutil
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import pettingzoo
from pydantic import Field, model_validator

from ._base.errors import DackelError, brief
from ._base.files import replacing
from ._base.formats import Content, Format
from ._base.settings import Listed, Real, Seed, SettingError, Settings, read_as
from ._base.terms import ACTIONS, ENV_ID
from ._deal import Deal, read_deal
from ._options import Options
from ._text.position import counted

MAX_LINE_BYTES = 2**24
_UTF8_MARK = b"\xef\xbb\xbf"


def _with_unknown_agents(content: Content) -> Content:
    """Version 1 knew an agent by its name alone."""
    return content | {"specs": None, "digests": None}


_FORMAT = Format("dackel-game", "game record", upgrades=(_with_unknown_agents,))


def _none_by_seat(given: dict[str, Any]) -> tuple[None, ...]:
    return (None,) * len(given.get("agents", ()))


class GameRecord(Settings):
    """All that it takes to play a game again. `DraufEnv.record` and tournaments make them.

    In a notebook it shows itself as a replay.
    """

    options: Options
    """The game's options."""
    seed: Seed
    """The seed that fixes all chance in the game."""
    deal: Deal | None = None
    """The chance that was fixed by hand, if any."""
    agents: tuple[str, ...]
    """The name of each seat's agent."""
    specs: tuple[str | None, ...] = Field(default_factory=_none_by_seat)
    """For each seat, the spec that loads its agent, or None if the name is all that is known."""
    digests: tuple[str | None, ...] = Field(default_factory=_none_by_seat)
    """For each seat, a digest of its agent's weights or code, or None if there is none."""
    actions: Annotated[tuple[Annotated[int, Field(strict=True, ge=0, lt=ACTIONS)], ...], Listed]
    """The actions of all seats, in the order of play."""
    rewards: Annotated[tuple[Real, ...], Listed]
    """Each seat's total reward."""

    @model_validator(mode="after")
    def _fits_the_table(self) -> Self:
        for name in ("agents", "specs", "digests", "rewards"):
            if len(getattr(self, name)) != self.options.num_players:
                raise SettingError(f"expected {self.options.num_players}, one per seat", (name,))
        if self.deal:
            read_deal(self.deal, self.options)
        return self

    def replay(self, render_mode: str | None = None) -> Iterator[Any]:
        """Yield the start position, and then the position after each action.

        That is one position more than there are actions, and each is the same `DraufEnv`. At the
        end, a `DackelError` says so if the game does not pay the recorded rewards.

        Args:
            render_mode: The render mode of that environment.
        """
        options = self.options.model_dump()
        env: Any = pettingzoo.make("aec", ENV_ID, render_mode=render_mode, **options)
        env.reset(self.seed, {"deal": self.deal})
        yield env
        for number, action in enumerate(self.actions, 1):
            try:
                env.step(action)
            except DackelError as error:
                raise DackelError(f"move {number} of the record: {error}") from None
            yield env
        paid = env.record().rewards
        if not all(
            math.isclose(*pair, abs_tol=1e-6) for pair in zip(paid, self.rewards, strict=True)
        ):
            raise DackelError(f"the record says rewards {self.rewards}, but its game pays {paid}")

    def __repr__(self) -> str:
        seats = zip(self.agents, self.rewards, strict=True)
        outcome = ", ".join(f"{brief(name)} {reward:+.3g}" for name, reward in seats)
        return f"<GameRecord of seed {self.seed}, {counted(len(self.actions), 'move')}: {outcome}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        # Looked up only when a notebook asks, so that importing this package imports no agents.
        html: str = pkgutil.resolve_name("dackel_agents._replay.page:embedded_page")(self)
        return html


def record_line(record: GameRecord) -> bytes:
    content = record.model_dump(mode="json", exclude={"deal"} if record.deal is None else None)
    return json.dumps(_FORMAT.header | content, separators=(",", ":")).encode() + b"\n"


def write_records(path: str | PathLike[str], records: Iterable[GameRecord]) -> None:
    """Write records as JSON Lines. The file is replaced only once all are written.

    Args:
        path: The file.
        records: The games. They are written as they come, so a generator takes no memory.

    Example:
        >>> game = env()
        >>> game.reset(seed=7)
        >>> write_records("games.jsonl", [game.record()])
        >>> [record.seed for record in read_records("games.jsonl")]
        [7]
    """
    with replacing(Path(path)) as file:
        file.writelines(map(record_line, records))


def require_appendable(path: Path) -> None:
    """Refuse a file that holds something else, or that could not be written."""
    if path.exists():
        next(read_records(path), None)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise DackelError(f"cannot write to {path}")


def append_record(path: Path, record: GameRecord) -> None:
    with path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        file.write((b"" if file.read() in (b"", b"\n") else b"\n") + record_line(record))


def read_records(path: str | PathLike[str]) -> Iterator[GameRecord]:
    """Read records one at a time, as in the example of `write_records`.

    Args:
        path: A file of JSON Lines from this or an earlier release.

    Raises:
        DackelError: On reaching a damaged line, which the message names.
    """
    try:
        with Path(path).open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
                try:
                    if len(line) > MAX_LINE_BYTES:
                        raise DackelError(f"a line may have at most {MAX_LINE_BYTES:,} bytes")
                    record = parse_record(line) if line.removeprefix(_UTF8_MARK).strip() else None
                except DackelError as error:
                    raise DackelError(f"{path}, line {number}: {error}") from None
                if record:
                    yield record
    except OSError as error:
        raise DackelError(f"cannot read {path}: {error.strerror}") from None


def parse_record(line: bytes) -> GameRecord:
    try:
        content = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise DackelError(f"not a whole line of JSON in UTF-8 ({error})") from None
    content = _FORMAT.read(content, "it")
    return read_as(GameRecord, {key: content[key] for key in content if key not in _FORMAT.header})
