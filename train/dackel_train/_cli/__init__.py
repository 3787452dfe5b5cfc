"""The command `dackel`. Each command imports what it needs, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .exits import BAD_INPUT, FAILED, fail, plain_errors

app = typer.Typer(
    help="Dackel drauf! for reinforcement learning.\n\n\b\nExample:\n  dackel train quick",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Replace a config value: env.memory=hazy."),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write to.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Players = Annotated[str | None, typer.Option(metavar="N", help="Seats at the table, 2 to 5.")]
Seed = Annotated[str | None, typer.Option(metavar="S", help="Fixes deals and choices.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to use.")]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Local processes. By default one per core.")
]


@app.command()
def train(
    config: Annotated[str | None, typer.Argument(help="A YAML file or a shipped name.")] = None,
    overrides: Overrides = None,
    out: Out = None,
    resume: Annotated[Path | None, typer.Option(metavar="DIR", help="Go on with this run.")] = None,
) -> None:
    """Train an agent with PPO.

    \b
    Examples:
      dackel train quick --set seed=1 --out runs/first
      dackel train --resume runs/first
    """
    if (config is None) == (resume is None) or (resume and (overrides or out)):
        fail("give either a config, or --resume DIR and nothing else", BAD_INPUT)
    with plain_errors():
        from .._runs import start
        from .results import print_run

        if resume:
            print_run(start.resume(resume, progress=True))
        elif config is not None:
            print_run(start.train(config, out, overrides=overrides or (), progress=True))


@app.command()
def tournament(
    agents: Annotated[
        list[str] | None, typer.Argument(help="Names, checkpoints, run folders, file.py:Class.")
    ] = None,
    config: Annotated[str | None, typer.Option(metavar="FILE", help="A YAML config.")] = None,
    players: Players = None,
    games: Annotated[str | None, typer.Option(metavar="N", help="Each agent's games.")] = None,
    seed: Seed = None,
    field: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="Seat each agent alone among copies of this."),
    ] = None,
    overrides: Overrides = None,
    workers: Workers = None,
    cluster: Cluster = None,
    out: Out = None,
    records: Annotated[bool, typer.Option("--records", help="Keep every game in --out.")] = False,
    as_json: Json = False,
) -> None:
    """Compare agents over rotated seats and shared deals.

    An agent given as file.py:Class or module:Class is code that runs with your rights.

    \b
    Example:
      dackel tournament bayes trusting --field racer --players 2 --games 10000
    """
    flags = {
        "agents": ("AGENTS", agents or None),
        "env.num_players": ("--players", players),
        "games": ("--games", games),
        "seed": ("--seed", seed),
        "field": ("--field", field),
        "records": ("--records", records or None),
    }
    with plain_errors():
        from dackel_agents._jobs.executor import cores
        from dackel_agents._tournament import TournamentConfig, run_tournament

        from .._config.reader import Draft
        from .results import print_tournament, results_only_on_stdout

        draft = Draft() if config is None else Draft.read(config)
        checked = draft.override(overrides or (), flags).check(TournamentConfig)
        with results_only_on_stdout():
            result = run_tournament(
                checked, cores() if workers is None else workers, cluster, out, True
            )
        print_tournament(result.summary, out, as_json)
    raise typer.Exit(FAILED if result.summary["failures"] else 0)


@app.command()
def exploit(
    agent: Annotated[str, typer.Argument(help="The frozen agent.")],
    players: Players = None,
    games: Annotated[int, typer.Option(metavar="N", help="Games to measure with.")] = 20_000,
    overrides: Overrides = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Train a best response to an agent, for a lower bound on its exploitability.

    \b
    Example:
      dackel exploit racer --set steps=2e6
    """
    with plain_errors():
        from .._exploit import exploit
        from .results import print_exploit, results_only_on_stdout

        changes = [*(overrides or ()), *([] if players is None else [f"env.num_players={players}"])]
        with results_only_on_stdout():
            result = exploit(agent, out, games=games, overrides=changes, progress=True)
        print_exploit(result, as_json)


@app.command()
def sweep(
    config: Annotated[str, typer.Argument(help="A YAML file or a shipped name.")],
    overrides: Overrides = None,
    workers: Annotated[int, typer.Option(metavar="N", help="Runs at a time.")] = 1,
    cluster: Cluster = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Train a grid of settings and seeds. Run it again to finish what is open.

    \b
    Example:
      dackel sweep entropy --workers 2
    """
    with plain_errors():
        from .._sweep.run import sweep
        from .results import print_sweep, results_only_on_stdout

        with results_only_on_stdout():
            result = sweep(
                config,
                out,
                overrides=overrides or (),
                workers=workers,
                cluster=cluster,
                progress=True,
            )
        print_sweep(result, as_json)
    raise typer.Exit(FAILED if result["failures"] else 0)


@app.command()
def play(
    opponents: Annotated[
        list[str] | None,
        typer.Argument(help="One for all other seats, or one each. Default: bayes."),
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
        from .._config.reader import Draft
        from .play import PlayConfig, play

        draft = Draft()
        if opponents and len(opponents) > 1:
            draft.put("env.num_players", len(opponents) + 1, f"{len(opponents)} opponents")
        play(
            opponents or ["bayes"],
            draft.override(overrides or (), flags).check(PlayConfig),
            tick,
            save,
        )


@app.command()
def replay(
    file: Annotated[Path, typer.Argument(help="Game records, as JSON Lines.")],
    game: Annotated[int, typer.Option(metavar="N", min=1, help="Which game of the file.")] = 1,
    seat: Annotated[int | None, typer.Option(metavar="N", help="Show this seat's view.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .gif or .html to write.")
    ] = None,
) -> None:
    """Print a recorded game, or write it as a GIF or a page.

    \b
    Example:
      dackel replay games.jsonl --game 3 --out game.html
    """
    with plain_errors():
        from itertools import islice

        from dackel_agents import replay
        from dackel_env import read_records

        record = next(islice(read_records(file), min(game - 1, sys.maxsize), None), None)
        if record is None:
            fail(f"{file} has no game number {game}", BAD_INPUT)
        replay(record, out, seat=seat)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    app(prog_name="dackel")
