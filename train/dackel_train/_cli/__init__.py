"""The command `dackel`."""

import os
import sys
from contextlib import suppress

import typer

from .commands.exploit import exploit
from .commands.grid import grid
from .commands.memory import memory
from .commands.play import play
from .commands.replay import replay
from .commands.review import review
from .commands.sweep import sweep
from .commands.tournament import tournament
from .commands.train import train
from .commands.verify import verify
from .flags import WithBareJudge

app = typer.Typer(
    help="Dackel drauf! for reinforcement learning.\n\n\b\nExample:\n  dackel train quick",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (train, tournament, grid, exploit, sweep, memory, play, replay, review, verify):
    app.command(cls=WithBareJudge if command in (tournament, grid) else None)(command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="dackel")
    finally:
        # Send later output to standard error, since users' code may still print at exit.
        with suppress(OSError):
            sys.stdout.flush()
            os.dup2(2, 1)
