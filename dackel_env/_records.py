"""Files of game records: JSON Lines, a game a line."""

import errno
import json
import os
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

from ._aec import GameRecord
from ._base.errors import DackelError
from ._base.files import replacing
from ._base.formats import Content, Format
from ._base.settings import read_as

MAX_LINE_BYTES = 2**28  # A language model's replies make long lines.
_UTF8_MARK = b"\xef\xbb\xbf"


def _with_unknown_agents(content: Content) -> Content:
    """Version 1 knew an agent by its name alone."""
    return content | {"specs": None, "digests": None}


def _with_people(content: Content) -> Content:
    """Version 2 did not mark a person, whom `dackel play` put in seat 0 under the name "human"."""
    first, *others = content["agents"] or [None]
    if first != "human" or any((content.get(key) or [None])[0] for key in ("specs", "digests")):
        return content
    return content | {"people": [{"interface": "terminal"}, *[None] * len(others)]}


_FORMAT = Format("dackel-game", "game record", upgrades=(_with_unknown_agents, _with_people))


def record_line(record: GameRecord) -> bytes:
    rare = {"deal": record.deal, "people": any(record.people), "exchanges": record.exchanges}
    content = record.model_dump(exclude={key for key, is_there in rare.items() if not is_there})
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
    """Add a whole line or nothing, so that a full disk does not damage the file."""
    with path.open("a+b", buffering=0) as file:
        file.seek(max((size := file.tell()) - 1, 0))
        line = (b"" if file.read(1) in (b"", b"\n") else b"\n") + record_line(record)
        # One call, which the system does not mix with another process's.
        if file.write(line) < len(line):
            file.truncate(size)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
        os.fsync(file.fileno())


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
