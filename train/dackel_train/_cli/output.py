"""Prints the commands' messages and tables."""

import ctypes
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

_PIPE_WIDTH, _NAME_WIDTH = 400, 10


@contextmanager
def results_only_on_stdout() -> Iterator[None]:
    """Send whatever agents print, in this process or a local worker, to standard error."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        # The C library has its own buffer for standard output, which extensions write to.
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
        os.dup2(kept, 1)
        os.close(kept)


def say(text: str, stderr: bool = False) -> None:
    Console(stderr=stderr).print(Text(text), soft_wrap=True)


def print_table(heads: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> None:
    """Print a table. Its first `names` columns hold text and may wrap, but figures never do."""
    columns = (
        Column(Text(head), overflow="fold")
        if place < names
        else Column(Text(head), justify="right", no_wrap=True)
        for place, head in enumerate(heads)
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    # Rich cuts figures short in a narrow terminal, so it is told a width that fits them.
    figures = sum(
        max(len(str(cell)) for cell in (c.header, *c.cells)) + 2 for c in table.columns[names:]
    )
    console.width = max(
        console.width if console.is_terminal else _PIPE_WIDTH, figures + _NAME_WIDTH * names
    )
    console.print(table)
