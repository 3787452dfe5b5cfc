"""How the commands print."""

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
    """Whatever an agent prints, here or in a local worker, goes to standard error."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        # C has a buffer too.
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
        os.dup2(kept, 1)
        os.close(kept)


def say(text: str, stderr: bool = False) -> None:
    Console(stderr=stderr).print(Text(text), soft_wrap=True)


def print_table(heads: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> None:
    """The first `names` columns hold text, which wraps so that no figure has to."""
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
    # A terminal that is too narrow wraps whole lines, where Rich would cut figures short.
    figures = sum(
        max(len(str(cell)) for cell in (c.header, *c.cells)) + 2 for c in table.columns[names:]
    )
    console.width = max(
        console.width if console.is_terminal else _PIPE_WIDTH, figures + _NAME_WIDTH * names
    )
    console.print(table)
