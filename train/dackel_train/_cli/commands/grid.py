"""The command `dackel grid`."""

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


def grid(
    agents: Annotated[list[str], typer.Argument(help="The agents to measure.")],
    vary: Annotated[
        list[str],
        typer.Option(
            metavar="KEY=A,B,C",
            help="The agents' memory, memory.RATE or a keyword of theirs, or the game's env.KEY.",
        ),
    ],
    field: Annotated[
        str | None,
        typer.Option(
            metavar="AGENT",
            help="Fills the other seats. By default agents play each other, and one plays itself.",
        ),
    ] = None,
    judge: Judge = None,
    players: Players = None,
    games: Annotated[str | None, typer.Option(metavar="N", help="Games at each point.")] = None,
    seed: Seed = None,
    on_illegal: OnIllegal = None,
    time_limit: TimeLimit = None,
    overrides: Overrides = None,
    workers: Workers = None,
    cluster: Cluster = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Play agents over a grid of options or rates, and say where their order changes.

    \b
    Examples:
      dackel grid racer --vary memory.focus=20,40,60,80 --vary env.num_players=2,4
      dackel grid champion bayes --field racer --vary env.goal=2,4,8
    """
    with plain_errors():
        from dackel_agents._output.folders import unused_path
        from dackel_env._base.machine import cores

        from ..._config.reader import Draft
        from ..._experiments.grid import play_grid, read_axes
        from ..output import results_only_on_stdout

        flags = {
            "agents": ("AGENT", agents),
            "field": ("--field", field),
            "judge": ("--judge", judge),
            "env.num_players": ("--players", players),
            "games": ("--games", games),
            "seed": ("--seed", seed),
            "on_illegal": ("--on-illegal", on_illegal),
            "time_limit": ("--time-limit", time_limit),
        }
        draft, axes = Draft().override(overrides or (), flags), read_axes(vary)
        folder = unused_path(Path("runs", "grid")) if out is None else out
        with results_only_on_stdout():
            result = play_grid(
                draft, axes, folder, cores() if workers is None else workers, cluster
            )
        _report(result, as_json)
    raise typer.Exit(FAILED if any(point["failures"] for point in result["points"]) else 0)


def _report(result: dict[str, Any], as_json: bool) -> None:
    from dackel_agents._evaluation.tournament.report import wording

    from ..._experiments.grid import describe_grid
    from ..._experiments.grid_order import describe_order
    from ..output import print_table, say

    points, lenient = result["points"], result["on_illegal"] == "random"
    is_judged = "adjusted_ci95" in points[0]
    has_truncated = any(point["truncated"] for point in points)
    # Each agent's row of a point lists all failures of that point, so only the first is read.
    for point in points[:: len(result["agents"])]:
        for failure in point["failures"]:
            say(wording.failure(failure), stderr=True)
    if as_json:
        print(json.dumps(result, indent=2))
        return

    def cells(point: dict[str, Any]) -> list[str]:
        if not point["games"]:
            return ["failed"]
        line = [f"{point['games']:,}"]
        if has_truncated:
            line.append(f"{point['truncated']:,}")
        line += [wording.share(point["win_share"]), wording.interval(point["ci95"])]
        line.append(f"{point['even_share']:.1%}")
        if lenient:
            line.append(wording.rate(point["illegal_rate"]))
        if is_judged:
            line.append(wording.share(point["adjusted_win_share"]))
            line.append(wording.interval(point["adjusted_ci95"]))
        return line

    heads = ["Games", "No winner"] if has_truncated else ["Games"]
    heads += ["Win share", "95% interval", "Even share"]
    if lenient:
        heads.append("Illegal")
    if is_judged:
        heads += ["Adjusted", "95% interval"]
    say(describe_grid(result))
    rows = ([*point["values"].values(), point["agent"], *cells(point)] for point in points)
    print_table([*points[0]["values"], "Agent", *heads], rows)
    if result["order"]:
        for sentence in describe_order(result["order"]):
            say(sentence)
    say(f"Plot: {Path(result['folder'], 'grid.png')}")
