"""The command `dackel sweep`."""

import json
from typing import Annotated, Any

import typer

from ..exits import FAILED, plain_errors
from ..flags import Cluster, Json, Out, Overrides, TimeLimit


def sweep(
    config: Annotated[str, typer.Argument(help="A YAML file or a shipped name.")],
    overrides: Overrides = None,
    workers: Annotated[int, typer.Option(metavar="N", help="Runs at a time.")] = 1,
    cluster: Cluster = None,
    time_limit: TimeLimit = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Train a grid of settings and seeds. Run it again to finish the remaining runs.

    \b
    Example:
      dackel sweep entropy --workers 2
    """
    with plain_errors():
        from ..._experiments.sweep.run import run_sweep
        from ..._runs.guard import seconds
        from ..output import results_only_on_stdout

        with results_only_on_stdout():
            result = run_sweep(
                config,
                out,
                overrides or (),
                workers,
                cluster,
                progress=True,
                guarded=True,
                time_limit=seconds(time_limit),
            )
        _report(result, as_json)
    raise typer.Exit(FAILED if result["failures"] else 0)


def _report(result: dict[str, Any], as_json: bool) -> None:
    from ..output import say

    for failure in result["failures"]:
        say(f"{failure['run']} failed: {failure['cause']}", stderr=True)
    if as_json:
        print(json.dumps(result, indent=2))
        return
    settings = result["settings"]
    for measure in dict.fromkeys(name for each in settings for name in each["measures"]):
        _print_measure(measure, [each for each in settings if measure in each["measures"]])
    say(f"Runs, tables and curves: {result['folder']}")


def _print_measure(measure: str, settings: list[dict[str, Any]]) -> None:
    from ..._experiments.sweep.measures import title_of
    from ..output import print_table, say

    opponents = {each["measures"][measure]["opponent"] for each in settings}
    is_share = opponents != {None}
    head, form = ("Win share", ".1%") if is_share else ("Exploitability", ".4f")
    heads, rows = ["Setting", "Runs", head, "95% interval"], []
    if is_share:
        heads.append("Truncated")
    for each in settings:
        found = each["measures"][measure]
        row = [each["setting"], str(len(each["seeds"])), _shown(found["iqm"], form)]
        row.append(" to ".join(_shown(end, form) for end in found["ci95"] or [None]))
        if is_share:
            row.append(_shown(found.get("truncated"), ","))
        rows.append(row)
    say(f"{title_of(opponents)} at the end: the interquartile mean over seeds")
    print_table(heads, rows)


def _shown(number: float | None, form: str) -> str:
    return "n/a" if number is None else format(number, form)
