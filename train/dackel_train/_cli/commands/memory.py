"""The command `dackel memory`."""

import json
from typing import Annotated, Any

import typer

from ..exits import FAILED, plain_errors
from ..flags import Cluster, Json, Out


def memory(
    network: Annotated[
        str | None, typer.Argument(help="file.py:Class, with its options after commas.")
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="SPEC", help="A finished agent to score too.")
    ] = None,
    workers: Annotated[int, typer.Option(metavar="N", help="Runs at a time.")] = 1,
    cluster: Cluster = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Score a network or an agent on the memory benchmark, beside the shipped ones.

    \b
    Examples:
      dackel memory
      dackel memory nets.py:Lstm,hidden=64 --workers 2
      dackel memory --agent racer
    """
    with plain_errors():
        from ..._experiments.memory.benchmark import run_benchmark
        from ..output import results_only_on_stdout, say

        with results_only_on_stdout():
            result = run_benchmark(
                network, agent, out, workers, cluster, progress=True, guarded=True
            )
        for failure in result["failures"]:
            say(f"{failure['run']} failed: {failure['cause']}", stderr=True)
        if as_json:
            print(json.dumps(result, indent=2))
        else:
            _report(result)
    raise typer.Exit(FAILED if result["failures"] else 0)


def _report(result: dict[str, Any]) -> None:
    from ..output import print_table, say

    rows = (
        [
            row["task"],
            row["network"],
            f"{row['score']:z.2f}",
            f"{row['score_low']:z.2f} to {row['score_high']:z.2f}" if row["seeds"] != 1 else "n/a",
            f"{row['win_share']:.1%}",
            str(row["seeds"] or ""),
            f"{row['seconds']:.0f} s" if row["seeds"] else "",
        ]
        for row in result["scores"]
    )
    heads = ["Task", "Network", "Score", "95% interval", "Win share", "Seeds", "A run"]
    print_table(heads, rows, names=2)
    say(f"Table and plot: {result['folder']}")
