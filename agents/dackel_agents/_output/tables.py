"""Tables for spreadsheets."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dackel_env._base.files import replacing


def write_csv(path: Path, lines: Iterable[Iterable[Any]]) -> None:
    with replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
        csv.writer(text).writerows(lines)
        text.detach()


def csv_text(name: str) -> str:
    """A spreadsheet would run `=...` as a formula, and turn `1e5` into a number."""
    return (
        name if name[:1].isalpha() or name.startswith(("/", "./", "../", "~", "_")) else "'" + name
    )
