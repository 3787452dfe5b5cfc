"""The command `dackel`."""

import sys

import typer

from .commands.exploit import exploit
from .commands.play import play
from .commands.replay import replay
from .commands.sweep import sweep
from .commands.tournament import tournament
from .commands.train import train

app = typer.Typer(
    help="Dackel drauf! for reinforcement learning.\n\n\b\nExample:\n  dackel train quick",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (train, tournament, exploit, sweep, play, replay):
    app.command()(command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    app(prog_name="dackel")
