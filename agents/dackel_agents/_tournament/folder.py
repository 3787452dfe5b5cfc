"""A tournament's output folder."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dackel_env import DackelError, Options
from dackel_env._base.arrays import Array
from dackel_env._base.files import replacing, write_file
from dackel_env._base.formats import Format
from dackel_env._base.settings import read_as

from .._jobs.tables import as_text, write_csv
from .part import Played, game_row

FORMAT = Format("dackel-tournament", "tournament")
_ROWS_AT_ONCE = 10_000


class TournamentFolder:
    """Keeps finished parts, so that the same tournament can go on where it was interrupted."""

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        self.path, self._parts = path, path / "parts"
        self._settings = settings
        self._settings_file = path / "tournament.json"
        if self._settings_file.is_file():
            self._require_same_tournament()
        elif path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise DackelError(f"{path} exists already, and holds no tournament")

    def create(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        write_file(self._settings_file, json.dumps(self._settings, indent=2) + "\n")
        self._parts.mkdir(exist_ok=True)

    def _require_same_tournament(self) -> None:
        stored = FORMAT.read_json(self._settings_file)
        # Options that came later get their defaults, which give the game as it was then.
        stored["env"] = read_as(Options, stored.get("env")).model_dump(mode="json")
        if keys := [key for key, value in self._settings.items() if stored.get(key) != value]:
            raise DackelError(
                f"{self.path} holds a tournament with other settings ({', '.join(keys)}). "
                "Choose another folder"
            )

    def keep(self, name: str, played: Played) -> None:
        records = np.frombuffer(played.records, np.uint8)
        with replacing(self._parts / f"{name}.npz") as file:
            np.savez_compressed(file, games=played.games, timing=played.timing, records=records)

    def recall(self, name: str) -> Played | None:
        """None for a part that is missing or damaged, and so has to be played."""
        try:
            with (self._parts / f"{name}.npz").open("rb") as file, np.load(file) as stored:
                played = Played(stored["games"], stored["timing"], stored["records"].tobytes())
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None
        return played if played.games.dtype == game_row(len(played.timing)) else None

    def write_results(self, summary: dict[str, Any], games: Array, names: Sequence[str]) -> None:
        write_file(self.path / "results.json", json.dumps(summary, indent=2) + "\n")
        write_csv(self.path / "standings.csv", _standings(summary))
        write_csv(self.path / "games.csv", _game_lines(games, names))

    def write_records(self, parts: Iterable[str]) -> None:
        with replacing(self.path / "records.jsonl") as file:
            for name in parts:
                if (played := self.recall(name)) is None:
                    raise OSError(f"the part {name} has gone from {self._parts}")
                file.write(played.records)


def _standings(summary: dict[str, Any]) -> Iterator[list[Any]]:
    plain = ("failure_rate", "cards_laid", "specials_used")
    yield [
        *("name", "games", "win_share", "win_share_low", "win_share_high"),
        *("rating", "rating_low", "rating_high", *plain),
    ]
    for agent in summary["agents"]:
        yield [
            *(as_text(agent["name"]), agent["games"], agent["win_share"], *agent["ci95"]),
            *(agent["rating"], *(agent["rating_ci95"] or ("", "")), *(agent[key] for key in plain)),
        ]


def _game_lines(games: Array, names: Sequence[str]) -> Iterator[Iterable[Any]]:
    columns = {}
    for name in games.dtype.names or ():
        if games[name].ndim == 1:
            columns[name] = games[name]
        else:
            columns |= {f"{name}_{seat}": column for seat, column in enumerate(games[name].T)}
    yield columns
    labels = np.array([as_text(name) for name in names], object)
    for start in range(0, len(games), _ROWS_AT_ONCE):
        cells = ((name, column[start : start + _ROWS_AT_ONCE]) for name, column in columns.items())
        lists = ((labels[c] if name.startswith("agent_") else c).tolist() for name, c in cells)
        yield from zip(*lists, strict=True)
