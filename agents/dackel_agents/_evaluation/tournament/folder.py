"""A tournament's output folder."""

import itertools
import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.files import is_scratch, replacing, write_file

from ..._output.progress import say
from ..._output.tables import csv_text, write_csv
from ..._roster.pinned import PinnedAgent
from .identity import FORMAT, Verdict, compare, identity_of
from .part import Part, Played, game_row, line_up_in
from .result import columns_of

RECORDS, LEFT_OUT_RECORDS = "records.jsonl", "records-left-out.jsonl"
# It is written last, and so says that the tournament is finished.
_RESULTS = "results.json"
_OUTPUTS = (_RESULTS, "standings.csv", "games.csv", "report.html", "game-?.html", "records*.jsonl")
_ROWS_AT_ONCE = 10_000


class TournamentFolder:
    """Keeps finished parts, so that the same tournament can go on where it was interrupted."""

    def __init__(self, path: Path) -> None:
        self.path, self._parts, self._identity = path, path / "parts", path / "tournament.json"
        is_free = not path.exists() or (path.is_dir() and all(map(is_scratch, path.iterdir())))
        if not (is_free or self._identity.is_file()):
            raise DackelError(f"{path} exists already, and holds no tournament")

    def begin(
        self, settings: dict[str, Any], names: Sequence[str], pins: Sequence[PinnedAgent]
    ) -> None:
        """From here on, every part in the folder is one that these agents would play."""
        verdict = Verdict(identity_of(settings, pins), set(), [])
        if self._identity.is_file():
            verdict = compare(self._identity, settings, names, pins, self._replaceable(names))
        for remark in verdict.remarks:
            say(remark)
        if verdict.stale:
            self._set_aside(verdict.stale)
        write_file(self._identity, json.dumps(verdict.identity, indent=2) + "\n")
        self._parts.mkdir(exist_ok=True)

    def _replaceable(self, names: Sequence[str]) -> set[int]:
        """The agents that have no result to lose: they failed, or have not finished a part."""
        played = {who for file in self._parts.glob("*.npz") for who in line_up_in(file.stem)}
        failed = self._failed()
        return {who for who, name in enumerate(names) if name in failed or who not in played}

    def _failed(self) -> set[str]:
        """The agents that the finished tournament left out."""
        try:
            return {each["agent"] for each in FORMAT.read_json(self.path / _RESULTS)["failures"]}
        except (DackelError, KeyError, TypeError):
            return set()

    def _set_aside(self, stale: set[int]) -> None:
        """The results, and the parts of these agents, which may have been dear."""
        # The parts go first, since only the results tell that their agent failed.
        files = [file for file in self._parts.glob("*.npz") if stale & line_up_in(file.stem)]
        files += [file for pattern in _OUTPUTS for file in self.path.glob(pattern)]
        if files:
            places = (self.path / f"earlier-{number}" for number in itertools.count(1))
            place = next(place for place in places if not place.exists())
            (place / self._parts.name).mkdir(parents=True)
            for file in files:
                file.rename(place / file.relative_to(self.path))
            say(f"The earlier results are now in {place}.")

    def keep(self, part: Part, played: Played) -> None:
        records = np.frombuffer(played.records, np.uint8)
        with replacing(self._parts / f"{part.name}.npz") as file:
            np.savez_compressed(file, games=played.games, timing=played.timing, records=records)

    def recall(self, part: Part) -> Played | None:
        """None for a part that is missing or damaged, and so has to be played."""
        try:
            with (self._parts / f"{part.name}.npz").open("rb") as file:
                if zipfile.ZipFile(file).testzip():
                    return None
                file.seek(0)
                with np.load(file) as stored:
                    rows, timing, records = stored["games"], stored["timing"], stored["records"]
            games = np.zeros(part.games, game_row(len(part.line_up)))
            # Version 1 has no column `illegal`, since it allowed no such move.
            names = list(rows.dtype.names)
            games[names] = rows
        except MemoryError:
            raise
        except Exception:  # A flipped byte raises any of a dozen kinds.
            return None
        is_valid = part.is_lenient or not games["illegal"].any()
        return Played(games, timing, records.tobytes()) if is_valid else None

    def write_records(self, name: str, parts: Iterable[Part], more: bytes = b"") -> None:
        with replacing(self.path / name) as file:
            for part in parts:
                if (played := self.recall(part)) is None:
                    raise OSError(f"the part {part.name} has gone from {self._parts}")
                file.write(played.records)
            file.write(more)

    def unfinish(self) -> None:
        (self.path / _RESULTS).unlink(missing_ok=True)

    def finish(self, summary: dict[str, Any], games: Array, names: Sequence[str]) -> None:
        write_csv(self.path / "standings.csv", _standings(summary))
        write_csv(self.path / "games.csv", _game_lines(games, names))
        write_file(self.path / _RESULTS, json.dumps(summary, indent=2) + "\n")


def _standings(summary: dict[str, Any]) -> Iterator[list[Any]]:
    plain = ("failure_rate", "cards_laid", "specials_used", "illegal_rate")
    yield [
        *("name", "games", "win_share", "win_share_low", "win_share_high"),
        *("rating", "rating_low", "rating_high", *plain),
    ]
    for agent in summary["agents"]:
        yield [
            *(csv_text(agent["name"]), agent["games"], agent["win_share"], *agent["ci95"]),
            *(agent["rating"], *(agent["rating_ci95"] or ("", "")), *(agent[key] for key in plain)),
        ]


def _game_lines(games: Array, names: Sequence[str]) -> Iterator[Iterable[Any]]:
    labels = [csv_text(name) for name in names]
    yield columns_of(games[:0], labels)
    for start in range(0, len(games), _ROWS_AT_ONCE):
        columns = columns_of(games[start : start + _ROWS_AT_ONCE], labels)
        yield from zip(*(column.tolist() for column in columns.values()), strict=True)
