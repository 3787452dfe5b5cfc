"""The command `dackel train`, which starts or resumes a training run."""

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
    """Train an agent, with PPO unless the config names another algorithm.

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
    """Print the run's last evaluation, and where its folder is."""
    from dackel_agents._evaluation.tournament.report import wording

    from ..._runs.folder import RunFolder
    from ..._runs.metrics import truncated_column, win_share_columns

    folder = RunFolder(path)
    config = folder.config()
    for last in folder.metrics()[-1:]:
        print(f"Learned from {last['steps']:,} decisions in {last['seconds']:.0f} s.")
        for place, opponent in enumerate(config.evaluation.opponent):
            share, *ends = win_share_columns(place)
            table = f"against {opponent} at {config.env.num_players} seats"
            if share in last:
                wins = f"{last[share]:.1%} ({wording.interval([last[end] for end in ends])})"
                print(f"Sampling its policy, the agent wins {wins} {table}.")
            if count := last.get(truncated_column(share)):
                counted = ", and count as even" if share in last else ""
                print(
                    f"{count:,} of {config.evaluation.games:,} games {table} reached "
                    f"env.max_rounds without a winner{counted}."
                )
        if "exploitability" in last:
            print(f"Its exact exploitability is {last['exploitability']:.4f}.")
    print(f"Run folder: {path}")
