"""`dackel train`."""

from pathlib import Path
from typing import Annotated

import typer

from ..exits import BAD_INPUT, fail, plain_errors
from ..flags import Out, Overrides, TimeLimit


def train(
    config: Annotated[str | None, typer.Argument(help="A YAML file or a shipped name.")] = None,
    overrides: Overrides = None,
    out: Out = None,
    resume: Annotated[Path | None, typer.Option(metavar="DIR", help="Go on with this run.")] = None,
    time_limit: TimeLimit = None,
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
        from ..._runs.guard import seconds
        from ..._runs.start import planned, reopened, run_guarded

        limit = seconds(time_limit)
        plan = reopened(resume) if resume else planned(str(config), out, overrides or ())
        _report(run_guarded(*plan, limit, must_be_new=not resume))


def _report(path: Path) -> None:
    from dackel_agents._evaluation.tournament import wording

    from ..._runs.folder import RunFolder
    from ..._runs.metrics import win_share_columns

    folder = RunFolder(path)
    for last in folder.metrics()[-1:]:
        print(f"Learned from {last['steps']:,.0f} decisions in {last['seconds']:.0f} s.")
        for place, opponent in enumerate(folder.config().evaluation.opponent):
            if (columns := win_share_columns(place))[0] in last:
                share, *ends = (last[column] for column in columns)
                wins = f"{share:.1%} ({wording.interval(ends)})"
                print(f"Sampling its policy, the agent wins {wins} against {opponent}.")
        if "exploitability" in last:
            print(f"Its exact exploitability is {last['exploitability']:.4f}.")
    print(f"Run folder: {path}")
