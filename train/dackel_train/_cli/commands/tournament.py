"""The command `dackel tournament`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from ..exits import FAILED, plain_errors
from ..flags import (
    Cluster,
    Json,
    Judge,
    OnIllegal,
    Out,
    Overrides,
    Players,
    Seed,
    TimeLimit,
    Workers,
)


def tournament(
    agents: Annotated[
        list[str] | None,
        typer.Argument(
            help="Built-in agents, checkpoints, run folders or file.py:Class. NAME=SPEC names one."
        ),
    ] = None,
    config: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A YAML config, or a folder's tournament.json."),
    ] = None,
    players: Players = None,
    games: Annotated[str | None, typer.Option(metavar="N", help="Each agent's games.")] = None,
    until_clear: Annotated[
        bool, typer.Option("--until-clear", help="Stop once every comparison is settled.")
    ] = False,
    seed: Seed = None,
    field: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="Seat each agent alone among copies of this."),
    ] = None,
    judge: Judge = None,
    on_illegal: OnIllegal = None,
    time_limit: TimeLimit = None,
    overrides: Overrides = None,
    workers: Workers = None,
    cluster: Cluster = None,
    out: Out = None,
    records: Annotated[bool, typer.Option("--records", help="Keep every game in --out.")] = False,
    reuse_replies: Annotated[
        bool,
        typer.Option("--reuse-replies", help="Vouch that the replies in --out are this model's."),
    ] = False,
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
        "until_clear": ("--until-clear", until_clear or None),
        "seed": ("--seed", seed),
        "field": ("--field", field),
        "judge": ("--judge", judge),
        "records": ("--records", records or None),
        "reuse_replies": ("--reuse-replies", reuse_replies or None),
        "on_illegal": ("--on-illegal", on_illegal),
        "time_limit": ("--time-limit", time_limit),
    }
    with plain_errors():
        from dackel_agents._evaluation.tournament.planning.config import TournamentConfig
        from dackel_agents._evaluation.tournament.run import run_tournament
        from dackel_agents._evaluation.tournament.storage.manifest import config_in
        from dackel_env._base.machine import cores

        from ..._config.reader import Draft
        from ..output import results_only_on_stdout

        draft = Draft() if config is None else Draft.read(config_in(Path(config)) or config)
        checked = draft.override(overrides or (), flags).check(TournamentConfig)
        with results_only_on_stdout():
            result = run_tournament(
                checked, cores() if workers is None else workers, cluster, out, True, isolated=True
            )
        _report(result.summary, result.folder, as_json)
    raise typer.Exit(FAILED if result.summary["failures"] else 0)


def _report(summary: dict[str, Any], out: Path | None, as_json: bool) -> None:
    """Print the failures on standard error, and the results as tables or as JSON."""
    from dackel_agents._evaluation.tournament.report import wording

    from ..output import print_table, say

    for failure in summary["failures"]:
        say(wording.failure(failure), stderr=True)
    if as_json:
        print(json.dumps(summary, indent=2))
        return
    say(wording.headline(summary))
    if summary["agents"]:
        print_table(*wording.standings(summary))
        say(wording.legend(summary) + "\n")
        if wording.is_judged(summary):
            print_table(*wording.adjusted(summary))
            say(wording.adjusted_legend(summary) + "\n")
        has_shares = summary["truncated"] < summary["games"]
        if has_shares and 1 < len(summary["agents"]) <= wording.MAX_TO_COMPARE:
            say(f"Head to head. {wording.head_to_head_legend(summary)}")
            print_table(*wording.head_to_head(summary))
            say("Differences in win share, paired by deal")
            print_table(*wording.differences(summary), names=2)
    for sentence in wording.usage(summary):
        say(sentence)
    if out:
        say(f"Report: {out / 'report.html'}")
