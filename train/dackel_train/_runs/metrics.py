"""A run's metrics: a row for each update, as a table."""

import csv
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from dackel_agents import Agent
from dackel_env import DackelError
from dackel_env._base.files import write_file

from .._config.training import TrainConfig

Row = dict[str, float]
Callback = Callable[[Row, Agent], object]

_COLUMNS = (
    *("steps", "updates", "games", "seconds", "steps_per_second"),
    *("win_share", "win_share_low", "win_share_high"),
    *("loss", "policy_gradient_loss", "value_loss", "entropy", "approx_kl", "clip_fraction"),
    *("explained_variance", "learning_rate", "entropy_coef"),
)


def win_share_columns(place: int) -> list[str]:
    """The share against the evaluation's opponent in this place, and its interval."""
    name = f"win_share_{place + 1}" if place else "win_share"
    return [name, f"{name}_low", f"{name}_high"]


def columns_of(config: TrainConfig) -> list[str]:
    others = range(1, len(config.evaluation.opponents))
    optional = {
        "exploitability": config.evaluation.exact,
        "magnet_kl": any(config.ppo.magnet.weight),
        "extra_loss": config.ppo.extra_loss,
    }
    return [
        *_COLUMNS,
        *(column for place in others for column in win_share_columns(place)),
        *(column for column, is_logged in optional.items() if is_logged),
    ]


def as_logged(metrics: Mapping[str, float], columns: Iterable[str]) -> Row:
    """With the table's digits, so that all copies of a row agree."""
    present = (name for name in columns if not math.isnan(metrics.get(name, math.nan)))
    return {name: float(_cell(metrics[name])) for name in present}


def read_metrics(path: Path) -> list[Row]:
    """Every whole row. A crash may have cut the last one short."""
    if not path.exists():
        return []
    try:
        text = path.read_text("utf-8-sig")
        rows = list(csv.DictReader(text.splitlines()))
        if rows and not text.endswith("\n") and not _is_whole(rows[-1]):
            rows.pop()
        return [{name: float(x) for name, x in row.items() if x} for row in rows]
    except (ValueError, TypeError, csv.Error) as error:
        raise DackelError(f"{path} is damaged: {error}") from None


def write_metrics(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    content = ",".join(columns) + "\n" + "".join(_line(columns, row) for row in rows)
    if not path.is_file() or path.read_bytes() != content.encode():
        write_file(path, content)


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
