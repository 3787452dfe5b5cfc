"""A tournament's output folder."""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.files import is_scratch, replacing, write_file
from dackel_env._base.formats import Content

from ...._code.hooks import digest_of
from ...._output.progress import say
from ...._output.tables import csv_text, write_csv
from ..report import wording
from ..result import columns_of
from .manifest import FORMAT
from .parts import PartStore

RECORDS, LEFT_OUT_RECORDS = "records.jsonl", "records-left-out.jsonl"
# It is written last, and so says that the tournament is finished.
_RESULTS = "results.json"
_OUTPUTS = (_RESULTS, "standings.csv", "games.csv", "report.html", "game-?.html", "records*.jsonl")
_ROWS_AT_ONCE = 10_000


class TournamentFolder:
    """Keeps the games as they are played, so that the same tournament can go on later."""

    def __init__(self, path: Path) -> None:
        self.path, self.identity_file = path, path / "tournament.json"
        self.store = PartStore(path.absolute() / "parts")
        is_free = not path.exists() or (path.is_dir() and all(map(is_scratch, path.iterdir())))
        if not (is_free or self.identity_file.is_file()):
            raise DackelError(f"{path} exists already, and holds no tournament")

    def replies_of(self, who: int) -> Path:
        return self.path.absolute() / "replies" / f"{who}.jsonl"

    @property
    def has_results(self) -> bool:
        """Or any reply of a language model."""
        return (self.path / _RESULTS).exists() or any(self.path.glob("replies/*.jsonl"))

    def begin(self, identity: Content) -> None:
        write_file(self.identity_file, json.dumps(identity, indent=2) + "\n")
        (self.path / "parts").mkdir(exist_ok=True)

    def failed(self) -> set[str]:
        """The agents that the finished tournament left out."""
        try:
            return {each["agent"] for each in FORMAT.read_json(self.path / _RESULTS)["failures"]}
        except (DackelError, KeyError, TypeError):
            return set()

    def set_aside(self, stale: set[int], with_replies: Iterable[int]) -> None:
        """The results, and the games of these agents, which may have been dear."""
        places = (self.path / f"earlier-{number}" for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        earlier = PartStore(place / "parts")
        # The games go first, since only the results tell that their agent failed.
        for name, (games, timing) in self.store.parts():
            if (is_stale := np.asarray(games.seats_of(stale).any(1))).any():
                (place / "parts").mkdir(parents=True, exist_ok=True)
                earlier.keep(name, games[is_stale], timing)
                if is_stale.all():
                    self.store.file(name).unlink()
                else:
                    timing[[who for who in stale if who < len(timing)]] = 0
                    self.store.keep(name, games[~is_stale], timing)
        files = [file for who in with_replies if (file := self.replies_of(who)).exists()]
        files += [file for pattern in _OUTPUTS for file in self.path.absolute().glob(pattern)]
        for file in files:
            target = place / file.relative_to(self.path.absolute())
            target.parent.mkdir(parents=True, exist_ok=True)
            file.rename(target)
        if place.exists():
            say(f"The earlier results are now in {place}.")

    def write_records(self, name: str, lines: Iterable[bytes]) -> None:
        with replacing(self.path / name) as file:
            file.writelines(lines)

    def unfinish(self) -> None:
        """Also removes what the next results may have fewer of."""
        (self.path / _RESULTS).unlink(missing_ok=True)
        for file in [*self.path.glob("game-?.html"), *self.path.glob(LEFT_OUT_RECORDS)]:
            file.unlink()

    def finish(self, summary: dict[str, Any], games: Array, names: Sequence[str]) -> None:
        write_csv(self.path / "standings.csv", _standings(summary))
        write_csv(self.path / "games.csv", _game_lines(games, names))
        write_file(self.path / _RESULTS, json.dumps(summary, indent=2) + "\n")


def default_folder(identity: Content) -> Path:
    """The same for the same command, unless an agent could have become another unseen."""
    same = {key: identity[key] for key in identity if key not in ("version", "release_digest")}
    path = Path("runs", f"tournament-{digest_of(same)[:8]}")
    if None not in identity["contents"]:
        return path
    paths = (path.with_name(f"{path.name}-{number}") for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def _standings(summary: dict[str, Any]) -> Iterator[list[Any]]:
    plain = ("failure_rate", "cards_laid", "specials_used", "illegal_rate", "truncated")
    adjusted = ("adjusted_win_share", "adjusted_win_share_low", "adjusted_win_share_high")
    is_judged = wording.is_judged(summary)
    yield [
        *("name", "games", "win_share", "win_share_low", "win_share_high"),
        *("rating", "rating_low", "rating_high", *plain, *adjusted * is_judged),
    ]
    for agent in summary["agents"]:
        pairs = [("win_share", "ci95"), ("rating", "rating_ci95")]
        pairs += [("adjusted_win_share", "adjusted_ci95")] * is_judged
        share, rating, *judged = ([agent[key], *(agent[ends] or ("", ""))] for key, ends in pairs)
        yield [
            *(csv_text(agent["name"]), agent["games"], *share, *rating),
            *(*(agent[key] for key in plain), *itertools.chain(*judged)),
        ]


def _game_lines(games: Array, names: Sequence[str]) -> Iterator[Iterable[Any]]:
    labels = [csv_text(name) for name in names]
    yield columns_of(games[:0], labels)
    for start in range(0, len(games), _ROWS_AT_ONCE):
        columns = columns_of(games[start : start + _ROWS_AT_ONCE], labels)
        yield from zip(*(column.tolist() for column in columns.values()), strict=True)
