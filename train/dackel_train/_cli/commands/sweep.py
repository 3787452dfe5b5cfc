"""`dackel sweep`."""

import json
from typing import Annotated, Any

import typer

from ..exits import FAILED, plain_errors
from ..flags import Cluster, Json, Out, Overrides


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
        from ..._sweep.run import sweep
        from ..output import results_only_on_stdout

        with results_only_on_stdout():
            result = sweep(
                config,
                out,
                overrides=overrides or (),
                workers=workers,
                cluster=cluster,
                progress=True,
            )
        _report(result, as_json)
    raise typer.Exit(FAILED if result["failures"] else 0)


def _report(result: dict[str, Any], as_json: bool) -> None:
    from dackel_agents._tournament import wording

    from ..output import print_table, say

    for failure in result["failures"]:
        say(f"{failure['run']} failed: {failure['cause']}", stderr=True)
    if as_json:
        print(json.dumps(result, indent=2))
        return
    say("Final win share: the interquartile mean over seeds, with a bootstrap interval")
    rows = (
        [
            each["setting"],
            str(len(each["seeds"])),
            f"{each['iqm']:.1%}",
            wording.interval(each["ci95"]),
        ]
        for each in result["settings"]
    )
    print_table(["Setting", "Runs", "Win share", "95% interval"], rows)
    say(f"Runs and curves: {result['folder']}")
