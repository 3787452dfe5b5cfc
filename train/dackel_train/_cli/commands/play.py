"""`dackel play`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ..exits import BAD_INPUT, fail, plain_errors
from ..flags import Overrides, Players, Seed

_RECORDS = Path("games.jsonl")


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
        Path | None,
        typer.Option(
            metavar="FILE", help=f"Add the records here. With --web or --probe: {_RECORDS}."
        ),
    ] = None,
    web: Annotated[bool, typer.Option("--web", help="Play in the browser.")] = False,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="For --web. By default any free one."),
    ] = None,
    probe: Annotated[
        bool, typer.Option("--probe", help="Ask after each look what you remember.")
    ] = False,
    participant: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Who plays, for the records.")
    ] = None,
) -> None:
    """Take a seat against agents, in the terminal or the browser.

    \b
    Examples:
      dackel play racer bayes --save games.jsonl
      dackel play --web
    """
    flags = {"env.num_players": ("--players", players), "seed": ("--seed", seed)}
    if port is not None and not web:
        fail("--port needs --web", BAD_INPUT)
    with plain_errors():
        from dackel_agents._output.extras import require_extra
        from dackel_agents._play.lineup import Opponent
        from dackel_agents._play.settings import PlayConfig, PlaySettings

        from ..._config.reader import Draft

        draft = Draft()
        if opponents and len(opponents) > 1:
            draft.put("env.num_players", len(opponents) + 1, f"{len(opponents)} opponents")
        config = draft.override(overrides or (), flags).check(PlayConfig)
        save = save or (_RECORDS if web or probe else None)
        seated = [Opponent.of(text) for text in opponents or ()]
        settings = PlaySettings(config, seated, tick, probe, participant, save)
        with _stopping_on_hangup():
            if web:
                require_extra("web", "dackel play --web")
                from dackel_agents._play.web.serve import serve

                serve(settings, port or 0, opens_browser=sys.stdout.isatty())
            else:
                from dackel_agents._play.terminal.play import play

                play(settings)


@contextmanager
def _stopping_on_hangup() -> Iterator[None]:
    """Closing the terminal's window saves the open games, as any other stop does."""
    if sys.platform == "win32" or signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # nohup
        yield
        return
    before = signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, before)
