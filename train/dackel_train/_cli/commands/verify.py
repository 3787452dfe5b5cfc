"""The command `dackel verify`."""

from pathlib import Path
from typing import Annotated

import typer

from ..exits import FAILED, plain_errors


def verify(
    folder: Annotated[
        Path, typer.Argument(help="The output folder of a tournament or of the memory benchmark.")
    ],
    agents: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME=SPEC]...", help="Agents to check too. Built-in ones are always checked."
        ),
    ] = None,
) -> None:
    """Check that a folder's results follow from its stored games.

    It changes nothing, calls no language model, and runs no code but that of the agents which you
    give. The exit status is 1 if it finds a difference.

    \b
    Example:
      dackel verify results mine=runs/quick
    """
    with plain_errors():
        from dackel_agents._evaluation.tournament.verifying.run import verify_tournament
        from dackel_agents._play.names import printable
        from dackel_env import DackelError

        from ..output import results_only_on_stdout, say

        if not (folder / "scores.csv").is_file():
            with results_only_on_stdout():
                findings = verify_tournament(folder, agents or ())
        elif agents:
            raise DackelError("the memory benchmark stores no moves, so no agent can be checked")
        else:
            from ..._experiments.memory.verify import verify_benchmark

            findings = verify_benchmark(folder)
        for title, sentences in (
            ("Checked", findings.checked),
            ("Not checked", findings.unchecked),
        ):
            if sentences:
                say("\n  ".join([f"{title}:", *map(printable, sentences)]))
        if findings.difference:
            difference = printable(findings.difference)
            say(f"The first difference: {difference}. Nothing after it was checked.")
        else:
            say("There is no difference in what was checked.")
    raise typer.Exit(FAILED if findings.difference else 0)
