"""Stores played games part by part: in the files of `parts/`, or in memory without a folder."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.files import replacing

from ..planning.games import Games, game_row, widened

# These arrays of `Games` are written as they are.
_PLAIN = ("moves", "rewards", "remembers", "adjusted", "judge")


class StoredPart(NamedTuple):
    games: Games
    timing: Array
    """Entrants × 2: the seconds and decisions of timed calls. Older parts may lack last rows."""


class PartStore:
    """Keeps parts by name. A game is known by its deal and seating, whichever part holds it."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._in_memory: dict[str, StoredPart] = {}

    def keep(self, name: str, games: Games, timing: Array) -> None:
        if self.path is None:
            self._in_memory[name] = StoredPart(games, timing)
            return
        said = {row: each for row, each in enumerate(games.exchanges.tolist()) if each}
        arrays = {key: getattr(games, key) for key in _PLAIN}
        arrays["exchanges"] = np.frombuffer(json.dumps(said).encode(), np.uint8)
        with replacing(self.file(name)) as file:
            np.savez_compressed(file, games=games.rows, timing=timing, **arrays)

    def load(self, name: str) -> StoredPart | None:
        """Return None for a part that is missing or damaged, whose games are then played again."""
        if self.path is None:
            return self._in_memory.get(name)
        try:
            with self.file(name).open("rb") as file:
                if zipfile.ZipFile(file).testzip():
                    return None
                file.seek(0)
                with np.load(file) as stored:
                    return _upgraded(name, stored) if "records" in stored else _read(stored)
        except MemoryError:
            raise
        except Exception:  # A damaged zip file can raise almost any kind of exception.
            return None

    def parts(self) -> Iterator[tuple[str, StoredPart]]:
        """Yield the name and content of each readable part, sorted by name."""
        names = (file.stem for file in self.path.glob("*.npz")) if self.path else self._in_memory
        for name in sorted(names):
            if part := self.load(name):
                yield name, part

    def file(self, name: str) -> Path:
        assert self.path
        return self.path / f"{name}.npz"


def _read(stored: Mapping[str, Array]) -> StoredPart:
    games = Games.of(stored["games"])
    vars(games).update({key: stored[key] for key in _PLAIN})
    for row, said in json.loads(stored["exchanges"].tobytes()).items():
        games.exchanges[int(row)] = said
    return StoredPart(games, stored["timing"])


def _upgraded(name: str, stored: Mapping[str, Array]) -> StoredPart:
    """Read a part from before version 3, which held one line-up's games, rotation by rotation.

    Its times are by position in that line-up, and only its first deals have moves, in records.
    """
    line_up, old = [int(who) for who in name.partition("_")[0].split("-")], stored["games"]
    games = Games.of(np.zeros(len(old), game_row(len(line_up))))
    timing = np.zeros((max(line_up) + 1, 2))
    games.rows[list(old.dtype.names or ())] = old  # Version 1 has no column `illegal`.
    np.add.at(timing, line_up, stored["timing"])
    records = [json.loads(line) for line in stored["records"].tobytes().splitlines()]
    games.moves = widened(games.moves, max((len(each["actions"]) for each in records), default=0))
    recorded = np.arange(len(old)).reshape(len(line_up), -1)[:, : len(records) // len(line_up)]
    for row, record in zip(recorded.flat, records, strict=True):
        games.moves[row, : len(record["actions"])] = record["actions"]
        games.rewards[row] = record["rewards"]
    return StoredPart(games, timing)
