"""Writes and reads resume.safetensors, with which a run goes on as if it had never stopped."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dackel_agents._neural.tensors import read_tensors, save_tensors
from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.formats import Content, Format

from .._algorithms.contract import Algorithm, Sections, Storable
from .metrics import Row, as_row, columns_of

_COUNTERS = ("steps", "updates", "games_played")


def _without_metrics(header: Content) -> Content:
    return header | {"columns": None}


# Version 3 added sections to a learner's state, which each learner can do without. Version 4 can
# hold subclasses of dict, list and tuple. Neither needs an upgrade, so `dict` only copies.
_FORMAT = Format("resume state", "resume state", (_without_metrics, dict, dict))


class Progress(NamedTuple):
    """The content of a resume file."""

    counters: dict[str, int]
    seconds: float
    state: Sections
    rows: list[Row] | None
    """The run's metrics so far. They are None in version 1, where only metrics.csv has them."""


def progress_of(algorithm: Storable, seconds: float, rows: list[Row]) -> Progress:
    counters = {name: getattr(algorithm, name) for name in _COUNTERS}
    return Progress(counters, seconds, algorithm.state(), rows)


def restore(algorithm: Algorithm, progress: Progress) -> None:
    algorithm.restore(progress.state)
    for name, count in progress.counters.items():
        setattr(algorithm, name, count)


def save_progress(path: Path, progress: Progress) -> None:
    rows = progress.rows or []
    columns = columns_of(rows)
    table = np.array([[row.get(name, np.nan) for name in columns] for row in rows])
    tensors = {
        f"{section}/{name}": array
        for section, arrays in {**progress.state, "metrics": {"rows": table}}.items()
        for name, array in arrays.items()
    }
    header = progress.counters | {"seconds": progress.seconds, "columns": columns}
    save_tensors(path, _FORMAT, header, tensors)


def read_progress(path: Path) -> Progress:
    header, tensors = read_tensors(path.read_bytes(), str(path), _FORMAT)
    state: dict[str, dict[str, Array]] = defaultdict(dict)
    for key, array in tensors.items():
        section, _, name = key.partition("/")
        state[section][name] = array
    try:
        rows = None
        if (columns := header["columns"]) is not None:
            table = state.pop("metrics")["rows"].tolist()
            rows = [as_row(dict(zip(columns, row, strict=True))) for row in table]
        counters = {name: int(header[name]) for name in _COUNTERS}
        return Progress(counters, float(header["seconds"]), dict(state), rows)
    except (KeyError, TypeError, ValueError) as error:
        raise DackelError(f"{path} is damaged: {error!r}") from None
