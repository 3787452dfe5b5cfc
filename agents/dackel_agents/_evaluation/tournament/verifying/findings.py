"""What a verification has found, and how it compares stored figures with recomputed ones."""

import csv
import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dackel_env import DackelError
from dackel_env._base.errors import brief

# The last digits of ratings and intervals depend on the CPU and on SciPy's version.
_TOLERANCE = 1e-9


class DifferenceError(Exception):
    """Something in the folder does not follow from the rest. It ends the verification."""


@dataclass
class Findings:
    """Sentences on what was checked and what was not, and on the first difference if any."""

    checked: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    difference: str | None = None


@contextmanager
def damage_is_a_difference() -> Iterator[None]:
    """Within this, a file that cannot be read as expected raises a `DifferenceError`."""
    try:
        yield
    except (DackelError, OSError, csv.Error) as error:
        raise DifferenceError(str(error)) from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise DifferenceError(f"a file is not as it was written: {error!r}") from None


def require_equal(stored: Any, computed: Any, where: str) -> None:
    """Raise a `DifferenceError` for the first figure that differs in two pieces of JSON data.

    Keys that `stored` lacks are skipped, since older releases wrote fewer.
    """
    if isinstance(stored, dict) and isinstance(computed, dict):
        for key in computed:
            if key in stored:
                require_equal(stored[key], computed[key], f"{where}.{key}")
    elif isinstance(stored, list) and isinstance(computed, list) and len(stored) == len(computed):
        for index, pair in enumerate(zip(stored, computed, strict=True)):
            require_equal(*pair, f"{where}[{index}]")
    elif stored != computed and not _are_close(stored, computed):
        raise DifferenceError(f"{where} is {brief(stored)}, but should be {brief(computed)}")


def csv_rows(file: Path) -> Iterator[dict[str, str]]:
    with file.open(encoding="utf-8-sig", newline="") as lines:
        yield from csv.DictReader(lines)


def as_csv_rows(lines: Iterable[Iterable[Any]]) -> Iterator[dict[str, str]]:
    """Turn a header and lines into the rows that `csv_rows` would read from a file of them."""
    texts = (["" if cell is None else str(cell) for cell in line] for line in lines)
    header = next(texts)
    return (dict(zip(header, line, strict=True)) for line in texts)


def require_equal_rows(
    stored: Iterable[dict[str, str]], computed: Iterable[dict[str, str]], file_name: str
) -> None:
    """Raise a `DifferenceError` for the first cell or row in which two tables differ."""
    for number, (row, expected) in enumerate(itertools.zip_longest(stored, computed), 1):
        if row is None:
            raise DifferenceError(f"{file_name} ends too early: row {number:,} is missing")
        if expected is None:
            raise DifferenceError(f"{file_name} has too many rows: it should have {number - 1:,}")
        if row != expected:
            for column, cell in row.items():
                require_equal(cell, expected.get(column), f"{file_name}, row {number:,}: {column}")


def _are_close(stored: Any, computed: Any) -> bool:
    """Whether both are numbers that differ only by rounding. Whole numbers must be equal."""
    if str(computed).isdecimal():
        return False
    try:
        return math.isclose(float(stored), float(computed), rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    except (TypeError, ValueError):
        return False
