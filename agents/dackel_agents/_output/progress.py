"""Shows progress on standard error: a bar in a terminal, and a few plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_LOG_SECONDS = 10


def say(text: str) -> None:
    """Print a line on standard error. It is shown even if progress is switched off."""
    print(text, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(
    title: str, total: int, unit: str, visible: bool
) -> Iterator[Callable[[float, str], None]]:
    """Yield a function `show(done, note)`, which sets the progress and the text beside it."""
    console = Console(stderr=True)
    live = visible and console.is_terminal
    columns = (
        *(title, BarColumn(20), TaskProgressColumn(), "{task.fields[speed]}"),
        *(TimeRemainingColumn(), TextColumn("{task.fields[note]}", markup=False)),
    )
    bar = Progress(*columns, console=console, refresh_per_second=2, redirect_stdout=False)
    task = bar.add_task(title, total=total, speed="", note="")
    logged = time.monotonic()

    def show(done: float, note: str) -> None:
        nonlocal logged
        state = bar.tasks[0]
        bar.update(task, completed=min(done, total), note=note)
        speed = _as_speed(state.speed, unit) if state.speed else ""
        bar.update(task, speed=speed)
        if visible and not live and time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            left = f"{state.time_remaining:.0f} s left" if state.time_remaining else ""
            parts = (f"{title} {state.percentage:.0f}%", speed, left, note)
            console.print(", ".join(filter(None, parts)), markup=False, soft_wrap=True)

    if live:
        with bar:
            yield show
    else:
        yield show


def _as_speed(per_second: float, unit: str) -> str:
    return f"{per_second:,.0f} {unit}/s" if per_second >= 1 else f"{1 / per_second:,.0f} s each"
