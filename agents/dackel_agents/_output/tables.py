"""Writes CSV files that are safe to open in a spreadsheet."""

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
    """Put `'` before a text that a spreadsheet might take for a formula or a number."""
    is_safe = name[:1].isalpha() or name.startswith(("/", "./", "../", "~", "_"))
    return name if is_safe else "'" + name
