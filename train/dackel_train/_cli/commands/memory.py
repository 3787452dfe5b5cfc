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
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="memory-2, memory-2-quick or memory-1. By default the folder's, or memory-2.",
        ),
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
      dackel memory gru,layers=2 --protocol memory-2-quick
      dackel memory --agent racer
    """
    with plain_errors():
        from ..._experiments.memory.benchmark import run_benchmark
        from ..output import results_only_on_stdout, say

        with results_only_on_stdout():
            result = run_benchmark(
                network, agent, out, protocol, workers, cluster, progress=True, guarded=True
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
            *_with_interval(row, "score"),
            *_with_interval(row, "area"),
            f"{row['win_share']:.1%}",
            str(row["seeds"] or ""),
            f"{row['seconds']:.0f} s" if row["seeds"] else "",
        ]
        for row in result["scores"]
    )
    heads = ["Task", "Network", "Score", "95% interval", "Area", "95% interval", "Win share"]
    print_table([*heads, "Seeds", "A run"], rows, names=2)
    say(f"The protocol is {result['protocol']}. Table and plot: {result['folder']}")


def _with_interval(row: dict[str, Any], name: str) -> list[str]:
    """Return the cells of a figure and its interval. A finished agent has no area."""
    value, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    if value is None:
        return ["", ""]
    return [f"{value:z.2f}", "n/a" if low is None else f"{low:z.2f} to {high:z.2f}"]
