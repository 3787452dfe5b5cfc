"""A study's save file, which holds all that the study needs to go on after a restart."""

import logging
import shutil
import threading
from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path

from dackel_env import DackelError, GameRecord
from dackel_env._base.files import replacing, take_lock
from dackel_env._shared import (
    Person,
    append_record,
    game_key,
    read_lines,
    record_line,
    require_appendable,
)

from ..game import ME

# The file is rewritten without its outdated lines once there are this many.
_MOST_OUTDATED = 1000

log = logging.getLogger(__name__)


class StudyFile:
    """A file of records to which a game is appended again after every step.

    Appending is quick, and a crash cannot damage the earlier lines. The lines that a later one
    has replaced are removed from time to time, and by `close`. Threads may share an instance.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._games: dict[str | None, dict[Hashable, GameRecord]] = defaultdict(dict)
        self._newest_lines: dict[Hashable, bytes] = {}
        self._outdated_lines: set[bytes] = set()
        require_appendable(path)
        lock_file = path.resolve().with_name(f".{path.resolve().name}.lock")
        self._file_lock = take_lock(lock_file, f"another server is running a study with {path}")
        try:
            for line, record in read_lines(path) if path.exists() else ():
                if record and record.people[ME] and person_in(record).condition is not None:
                    self._remember(line, record)
        except DackelError:
            self._file_lock.release()
            raise

    def games(self) -> list[GameRecord]:
        """Return the newest record of each game of the study."""
        with self._lock:
            return [record for games in self._games.values() for record in games.values()]

    def games_of(self, participant: str | None) -> list[GameRecord]:
        """Return the newest record of each game of one participant, the first game first."""
        with self._lock:
            return list(self._games.get(participant, {}).values())

    def save(self, record: GameRecord) -> None:
        """Append the record, and return once it is on the disk. An `OSError` changes nothing."""
        with self._lock:
            append_record(self.path, record)
            self._remember(record_line(record), record)
            if len(self._outdated_lines) >= _MOST_OUTDATED:
                self._remove_outdated_lines()

    def close(self) -> None:
        """Leave one line for each game in the file, and let another server use it."""
        with self._lock:
            if self._outdated_lines:
                self._remove_outdated_lines()
            self._file_lock.release()

    def _remember(self, line: bytes, record: GameRecord) -> None:
        key, line = game_key(record), line.strip()
        if key in self._newest_lines:
            self._outdated_lines.add(self._newest_lines[key])
        self._outdated_lines.discard(line)  # A step may leave the record as it was.
        self._newest_lines[key] = line
        self._games[person_in(record).participant][key] = record

    def _remove_outdated_lines(self) -> None:
        """Replace the file atomically by a copy that has all other lines, even torn ones, once."""
        path, dropped = self.path.resolve(), self._outdated_lines.copy()
        try:
            with replacing(path) as new, path.open("rb") as old:
                shutil.copymode(path, new.name)
                for line in old:
                    if line.strip() not in dropped:
                        new.write(line)
                        dropped.add(line.strip())
        except OSError as error:  # The file is still right, and only longer than it need be.
            log.error("%s could not be shortened: %s", self.path, error)
        else:
            self._outdated_lines.clear()


def person_in(record: GameRecord) -> Person:
    """Return the person who played a game of a study."""
    person = record.people[ME]
    assert person is not None
    return person
