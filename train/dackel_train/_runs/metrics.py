"""Reads and writes a run's metrics.csv, which has a row for each update."""

import csv
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from dackel_agents import Agent
from dackel_env import DackelError
from dackel_env._base.files import write_file

from .._algorithms.contract import RUN_COLUMNS

Row = dict[str, float]
Callback = Callable[[Row, Agent], object]

# The columns with these names hold whole numbers.
_COUNT = re.compile(r"steps|updates|games|steps_per_second|truncated(_\d+)?")


def win_share_columns(place: int) -> list[str]:
    """Name the columns of the win share and its interval, for the opponent with this index."""
    name = f"win_share_{place + 1}" if place else "win_share"
    return [name, f"{name}_low", f"{name}_high"]


def truncated_column(share: str) -> str:
    """Name the column that counts the games without a winner behind the win share `share`."""
    return share.replace("win_share", "truncated")


def columns_of(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys([*RUN_COLUMNS, *(name for row in rows for name in row)]))


def as_logged(metrics: Mapping[str, float]) -> Row:
    """Round a row to the digits that metrics.csv has, so that all copies of the row agree."""
    return as_row({name: float(_cell(x)) for name, x in metrics.items()})


def as_row(numbers: Mapping[str, float]) -> Row:
    """Make counts ints, and leave out NaN, which stands for an empty cell."""
    return {
        name: int(x) if _COUNT.fullmatch(name) and x.is_integer() else x
        for name, x in numbers.items()
        if not math.isnan(x)
    }


def read_metrics(path: Path) -> list[Row]:
    """Return the file's rows, without a last one that a crash has cut short."""
    if not path.exists():
        return []
    try:
        text = path.read_text("utf-8-sig")
        rows = list(csv.DictReader(text.splitlines()))
        if rows and not text.endswith("\n") and not _is_whole(rows[-1]):
            rows.pop()
        return [as_row({name: float(x) for name, x in row.items() if x}) for row in rows]
    except (ValueError, TypeError, csv.Error) as error:
        raise DackelError(f"{path} is damaged: {error}") from None


def write_metrics(path: Path, rows: Sequence[Row]) -> None:
    columns = columns_of(rows)
    content = ",".join(columns) + "\n" + "".join(_line(columns, row) for row in rows)
    write_file(path, content)


def has_rows(path: Path, rows: list[Row]) -> bool:
    """Whether the file is readable and has exactly these rows."""
    with suppress(DackelError):
        return read_metrics(path) == rows
    return False


def append_metrics(path: Path, columns: Sequence[str], row: Row) -> None:
    try:
        with path.open("a", newline="") as file:
            file.write(_line(columns, row))
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _is_whole(row: Mapping[str, str | None]) -> bool:
    return None not in row.values() and not str([*row.values()][-1]).endswith(("e", "-", "+"))


def _line(columns: Sequence[str], row: Row) -> str:
    return ",".join(_cell(row[column]) if column in row else "" for column in columns) + "\n"


def _cell(number: float) -> str:
    return str(int(number)) if float(number).is_integer() else f"{number:.6g}"
