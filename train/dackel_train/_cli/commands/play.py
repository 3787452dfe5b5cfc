"""`dackel play`."""

from pathlib import Path
from typing import Annotated

import typer

from ..exits import plain_errors
from ..flags import Overrides, Players, Seed


def play(
    opponents: Annotated[
        list[str] | None,
        typer.Argument(help="One for all other seats, or one each. Default: champion-2."),
    ] = None,
    players: Players = None,
    seed: Seed = None,
    tick: Annotated[float, typer.Option(metavar="SECONDS", help="The length of a tick.")] = 4.0,
    overrides: Overrides = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add the game's record.")
    ] = None,
) -> None:
    """Take a seat against agents, in the terminal.

    \b
    Example:
      dackel play racer bayes --save games.jsonl
    """
    flags = {"env.num_players": ("--players", players), "seed": ("--seed", seed)}
    with plain_errors():
        from dackel_agents._play.terminal.play import PlayConfig, play

        from ..._config.reader import Draft

        draft = Draft()
        if opponents and len(opponents) > 1:
            draft.put("env.num_players", len(opponents) + 1, f"{len(opponents)} opponents")
        play(opponents or (), draft.override(overrides or (), flags).check(PlayConfig), tick, save)
