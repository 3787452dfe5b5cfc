"""The command `dackel replay`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..exits import BAD_INPUT, fail, plain_errors


def replay(
    file: Annotated[Path, typer.Argument(help="Game records, as JSON Lines.")],
    game: Annotated[int, typer.Option(metavar="N", min=1, help="Which game of the file.")] = 1,
    seat: Annotated[int | None, typer.Option(metavar="N", help="Show this seat's view.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .gif or .html to write.")
    ] = None,
    judge: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="Show what each move cost, judged by this agent."),
    ] = None,
) -> None:
    """Print a recorded game, or write it as a GIF or a page.

    \b
    Example:
      dackel replay games.jsonl --game 3 --judge champion-2 --out game.html
    """
    with plain_errors():
        from itertools import islice

        from dackel_agents import replay
        from dackel_env import read_records

        record = next(islice(read_records(file), min(game - 1, sys.maxsize), None), None)
        if record is None:
            fail(f"{file} has no game number {game}", BAD_INPUT)
        replay(record, out, seat=seat, judge=judge)
