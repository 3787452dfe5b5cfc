"""Reading and writing files of game records, which are JSON Lines with one game on each line."""

import json
import tempfile
import warnings
from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime
from os import PathLike
from pathlib import Path

from ._aec import GameRecord
from ._base.errors import DackelError
from ._base.files import append_line, replacing
from ._base.formats import Content, Format
from ._base.settings import read_as

MAX_LINE_BYTES = 2**28  # A language model's replies make long lines.
_UTF8_MARK = b"\xef\xbb\xbf"
_START_OF_A_RECORD = b'{"format":"dackel-game"'
# A person's game starts only if the file can grow by this much, which holds a very long game.
_ROOM_BYTES = 2**16


class _TornLineError(DackelError):
    """A line is not valid JSON, as happens when a crash cuts a write short."""


def _add_specs_and_digests(content: Content) -> Content:
    """Upgrade version 1, which stored only the name of each agent."""
    return content | {"specs": None, "digests": None}


def _add_people(content: Content) -> Content:
    """Upgrade version 2, in which a person was merely seat 0 with the name "human"."""
    first, *others = content["agents"] or [None]
    if first != "human" or any((content.get(key) or [None])[0] for key in ("specs", "digests")):
        return content
    return content | {"people": [{"interface": "terminal"}, *[None] * len(others)]}


def _add_start_and_status(content: Content) -> Content:
    """Upgrade version 3. The keys that a person and their looks lack take their defaults."""
    return content | {"started": None, "status": None}


_FORMAT = Format(
    "dackel-game",
    "game record",
    upgrades=(_add_specs_and_digests, _add_people, _add_start_and_status),
)


def record_line(record: GameRecord) -> bytes:
    """Return the record as one line of a file. Keys that most games do not need are left out."""
    optional = {
        "deal": record.deal,
        "people": any(record.people),
        "exchanges": record.exchanges,
        "started": record.started,
        "status": record.status,
    }
    content = record.model_dump(exclude={key for key, is_used in optional.items() if not is_used})
    line = json.dumps(_FORMAT.header | content, separators=(",", ":"), default=datetime.isoformat)
    return line.encode() + b"\n"


def parse_record(line: bytes) -> GameRecord:
    """Read one line of a file of records, of any version."""
    try:
        content = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise _TornLineError(f"not a whole line of JSON in UTF-8 ({error})") from None
    content = _FORMAT.read(content, "it")
    return read_as(GameRecord, {key: content[key] for key in content if key not in _FORMAT.header})


def game_key(record: GameRecord) -> Hashable:
    """Return what all records of one person's game have in common, however far it had got."""
    return record.seed, record.started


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


def require_room(path: Path) -> None:
    """Raise an `OSError` unless another record could be appended to the file now.

    The trial writes to a temporary file beside it, since other processes may be appending.
    """
    size = 0
    if path.exists():
        with path.open("ab") as file:
            size = file.tell()
    with tempfile.TemporaryFile(dir=path.parent) as trial:
        trial.seek(size)  # A limit on the size of files then applies as it does to the real one.
        trial.write(b"\n" * _ROOM_BYTES)


def require_appendable(path: Path) -> None:
    """Raise a `DackelError` if the file holds something other than records, or cannot grow."""
    if path.exists():
        next(read_records(path), None)
    try:
        require_room(path)
    except OSError as error:
        raise DackelError(f"cannot write to {path}: {error.strerror}") from None


def append_record(path: Path, record: GameRecord) -> None:
    """Add a game to a file of records."""
    append_line(path, record_line(record))


def read_records(path: str | PathLike[str]) -> Iterator[GameRecord]:
    """Read records one at a time, as in the example of `write_records`.

    A line that a crash has torn is named in a warning, and the other lines are read. A running
    study saves a game again after each move. Only the newest record of such a game is returned,
    and games that are still open come last.

    Args:
        path: A file of JSON Lines from this or an earlier release.

    Raises:
        DackelError: On reaching a line that is no game record, which the message names.
    """
    still_open: dict[Hashable, GameRecord] = {}
    for _, record in read_lines(Path(path)):
        if record is None:
            continue
        if record.status == "open":
            still_open[game_key(record)] = record
        else:
            still_open.pop(game_key(record), None)
            yield record
    yield from still_open.values()


def read_lines(path: Path) -> Iterator[tuple[bytes, GameRecord | None]]:
    """Yield each line that is not blank, with its record. A torn line has None, and warns."""
    holds_records = False
    for place, line in _lines_with_places(path):
        try:
            record = parse_record(line)
        except DackelError as error:
            holds_records = holds_records or line.startswith(_START_OF_A_RECORD)
            if not (holds_records and isinstance(error, _TornLineError)):
                raise DackelError(f"{place}: {error}") from None
            warnings.warn(f"{place} is left out: {error}", stacklevel=3)
            yield line, None
        else:
            holds_records = True
            yield line, record


def _lines_with_places(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yield each line that is not blank, after the words that name it in a message."""
    try:
        with path.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
                place = f"{path}, line {number}"
                if len(line) > MAX_LINE_BYTES:
                    raise DackelError(f"{place}: a line may have at most {MAX_LINE_BYTES:,} bytes")
                if (line := line.removeprefix(_UTF8_MARK)).strip():
                    yield place, line
    except OSError as error:
        raise DackelError(f"cannot read {path}: {error.strerror}") from None
