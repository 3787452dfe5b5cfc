"""How the commands print."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text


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
        os.dup2(kept, 1)
        os.close(kept)


def say(text: str, stderr: bool = False) -> None:
    Console(stderr=stderr).print(Text(text), soft_wrap=True)


def print_table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    first = Column(Text(heads[0]), overflow="fold")
    others = (Column(Text(head), justify="right", overflow="fold") for head in heads[1:])
    table = Table(first, *others, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    if not console.is_terminal:
        console.width = 400
    console.print(table)
