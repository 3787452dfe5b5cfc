"""A tournament's standings and games as flat tables, for CSV files and data frames."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from dackel_env._base.arrays import Array

from ...._output.tables import csv_text
from . import wording

_ROWS_AT_ONCE = 10_000
# These keys of an agent's standing have no interval.
_PLAIN = ("failure_rate", "cards_laid", "specials_used", "illegal_rate", "truncated")


def columns_of(games: Array, names: Sequence[str]) -> dict[str, Array]:
    """Split the games' rows into one column per field and seat, with names in place of indices."""
    columns = {}
    for name in games.dtype.names or ():
        values = np.array(names, object)[games[name]] if name == "agent" else games[name]
        if values.ndim == 1:
            columns[name] = values
        else:
            columns |= {f"{name}_{seat}": column for seat, column in enumerate(values.T)}
    return columns


def game_lines(games: Array, names: Sequence[str]) -> Iterator[Iterable[Any]]:
    """Yield the header and the lines of `games.csv`."""
    labels = [csv_text(name) for name in names]
    yield columns_of(games[:0], labels)
    for start in range(0, len(games), _ROWS_AT_ONCE):
        columns = columns_of(games[start : start + _ROWS_AT_ONCE], labels)
        yield from zip(*(column.tolist() for column in columns.values()), strict=True)


def standing_lines(summary: dict[str, Any]) -> Iterator[Iterable[Any]]:
    """Yield the header and the lines of `standings.csv`."""
    is_judged = wording.is_judged(summary)
    header = ["name", "games", *_with_ends("win_share"), *_with_ends("rating"), *_PLAIN]
    yield [*header, *_with_ends("adjusted_win_share")] if is_judged else header
    for agent in summary["agents"]:
        line = [csv_text(agent["name"]), agent["games"]]
        line += _estimate(agent["win_share"], agent["ci95"])
        line += _estimate(agent["rating"], agent["rating_ci95"])
        line += [agent[key] for key in _PLAIN]
        if is_judged:
            line += _estimate(agent["adjusted_win_share"], agent["adjusted_ci95"])
        yield line


def _with_ends(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


def _estimate(value: float | None, interval: list[float] | None) -> list[Any]:
    return [value, *(interval or ("", ""))]
