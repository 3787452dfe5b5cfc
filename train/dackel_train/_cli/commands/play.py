"""The command `dackel play`, with which a person plays against agents or runs a study."""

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
    tick: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="A look lasts up to four ticks. Default: 4."),
    ] = None,
    overrides: Overrides = None,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help=f"Add the records here. Default: {_RECORDS} with --web or --probe, and "
            "NAME.jsonl with --study NAME.yaml.",
        ),
    ] = None,
    web: Annotated[bool, typer.Option("--web", help="Play in the browser.")] = False,
    study: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Serve the study that this config describes."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=65535, help="For --web or --study. Default: any free one."
        ),
    ] = None,
    probe: Annotated[
        bool, typer.Option("--probe", help="Ask after each look what you remember.")
    ] = False,
    participant: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Who plays, for the records.")
    ] = None,
) -> None:
    """Play against agents in the terminal or the browser, or run a study with people.

    \b
    Examples:
      dackel play racer bayes --save games.jsonl
      dackel play --web
      dackel play --study study.yaml --port 8000
    """
    if port is not None and not (web or study):
        fail("--port needs --web or --study", BAD_INPUT)
    if study:
        if opponents or players or tick is not None or probe or participant:
            fail(
                "a study takes opponents, players, tick and probe from its config, and each "
                "participant's label from their address; change the config, or use --set",
                BAD_INPUT,
            )
        if not study.is_file():  # The config reader would suggest the shipped training configs.
            fail(f"--study {study} is no file", BAD_INPUT)
        _serve_study(study, overrides or [], seed, save or study.with_suffix(".jsonl"), port or 0)
        return
    with plain_errors(), _stopping_on_hangup():
        from dackel_agents._output.extras import require_extra
        from dackel_agents._play.lineup import Opponent
        from dackel_agents._play.settings import DEFAULT_TICK, PlayConfig, PlaySettings

        from ..._config.reader import Draft

        draft = Draft()
        if opponents and len(opponents) > 1:
            draft.put("env.num_players", len(opponents) + 1, f"{len(opponents)} opponents")
        flags = {"env.num_players": ("--players", players), "seed": ("--seed", seed)}
        settings = PlaySettings(
            draft.override(overrides or (), flags).check(PlayConfig),
            [Opponent.of(text) for text in opponents or ()],
            DEFAULT_TICK if tick is None else tick,
            probe,
            participant,
            save or (_RECORDS if web or probe else None),
        )
        if web:
            require_extra("web", "dackel play --web")
            from dackel_agents._play.web.free_play import FreePlay
            from dackel_agents._play.web.serve import serve

            serve(FreePlay(settings), save or _RECORDS, port or 0, sys.stdout.isatty())
        else:
            from dackel_agents._play.terminal.play import play

            play(settings)


def _serve_study(file: Path, overrides: list[str], seed: str | None, save: Path, port: int) -> None:
    with plain_errors(), _stopping_on_hangup():
        from dackel_agents._output.extras import require_extra

        require_extra("web", "dackel play --study")
        from dackel_agents._play.study_config import StudyConfig
        from dackel_agents._play.web.serve import serve
        from dackel_agents._play.web.study import Study

        from ..._config.reader import Draft

        config = Draft.read(file).override(overrides, {"seed": ("--seed", seed)}).check(StudyConfig)
        serve(Study(config, save), save, port, opens_browser=False)


@contextmanager
def _stopping_on_hangup() -> Iterator[None]:
    """Treat a closed terminal window like any other stop, so that the open games are saved."""
    if sys.platform == "win32" or signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        # Windows has no such signal, and under nohup the server is meant to keep running.
        yield
        return
    before = signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, before)
