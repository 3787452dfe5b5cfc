"""Appends people's games to the save file, and loses none of them when the disk is full."""

import logging
import tempfile
from pathlib import Path

from dackel_env import GameRecord
from dackel_env._render import counted
from dackel_env._shared import append_record, record_line, require_room

log = logging.getLogger(__name__)


class SaveQueue:
    """Games on their way into the file `path`. They wait in memory while it cannot be written.

    Attributes:
        saved: How many games have been written so far.
    """

    def __init__(self, path: Path | None) -> None:
        self.path, self.saved = path, 0
        self._waiting: list[GameRecord] = []

    def add(self, record: GameRecord) -> None:
        self._waiting.append(record)
        self.retry()

    def retry(self) -> None:
        """Write the waiting games if that is possible now, and log the reason if it is not."""
        try:
            self._write()
        except OSError as error:
            log.error("%s not saved yet: %s", counted(len(self._waiting), "game"), error)

    def require_room(self) -> None:
        """Raise an `OSError` unless all games so far are saved, and one more would fit."""
        self._write()
        if self.path:
            require_room(self.path)

    def close(self) -> None:
        """Write the waiting games, or put them elsewhere and raise an error that says where."""
        try:
            self._write()
        except OSError as error:
            games, place = counted(len(self._waiting), "game"), self._rescue()
            error.add_note(f"{games} could not be added to {self.path}. You find them {place}")
            raise

    def _write(self) -> None:
        while self._waiting and self.path:
            append_record(self.path, self._waiting[0])
            del self._waiting[0]
            self.saved += 1

    def _rescue(self) -> str:
        """Put the waiting games into a temporary file, or else print them, and say where."""
        lines = b"".join(map(record_line, self._waiting))
        try:
            with tempfile.NamedTemporaryFile(
                prefix="dackel-games-", suffix=".jsonl", delete=False
            ) as file:
                file.write(lines)
        except OSError:
            print(lines.decode(), end="", flush=True)
            return "printed above, one on each line"
        return f"in {file.name}"
