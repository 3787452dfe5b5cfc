"""Collects people's games from records and files, so that each game counts once."""

from collections.abc import Hashable, Iterable, Iterator
from os import PathLike

from dackel_env import DackelError, GameRecord, read_records
from dackel_env._base.errors import brief
from dackel_env._shared import record_line

_Source = str | PathLike[str] | GameRecord
Records = _Source | Iterable[_Source]


def games_with_people(records: Records) -> list[GameRecord]:
    """Return the games in which a person played, in the order in which they began.

    Of several records of one game, such as those in a file and in its older backup, the one that
    got furthest is kept. Games without a start time come first, in the order given.
    """
    games: dict[Hashable, GameRecord] = {}
    for record in each_record(records):
        if any(record.people):
            key = (record.seed, record.started) if record.started else record_line(record)
            games[key] = max(games.get(key, record), record, key=_progress)
    return sorted(games.values(), key=lambda game: game.started.timestamp() if game.started else 0)


def each_record(records: Records) -> Iterator[GameRecord]:
    """Yield the games of a record, a file, or a list of records and files."""
    if isinstance(records, str | bytes | GameRecord) or not isinstance(records, Iterable):
        records = [records]
    for source in records:
        if isinstance(source, GameRecord):
            yield source
        elif isinstance(source, str | PathLike):
            yield from read_records(source)
        else:
            raise DackelError(f"expected game records or files of them, not {brief(source)}")


def _progress(record: GameRecord) -> tuple[bool, int, int, int]:
    """Return a key by which a later record of a game sorts after an earlier one."""
    looks = [look for person in record.people if person for look in person.looks]
    answers = sum(look.recall is not None for look in looks)
    return record.status != "open", len(record.actions), len(looks), answers
