"""`dackel train`."""

from pathlib import Path
from typing import Annotated

import typer

from ..exits import BAD_INPUT, fail, plain_errors
from ..flags import Out, Overrides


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
        from ..._runs import start

        if resume:
            _report(start.resume(resume, progress=True))
        elif config is not None:
            _report(start.train(config, out, overrides=overrides or (), progress=True))


def _report(path: Path) -> None:
    from dackel_agents._tournament import wording

    from ..._runs.folder import RunFolder

    folder = RunFolder(path)
    last, config = folder.metrics()[-1], folder.config()
    interval = wording.interval([last["win_share_low"], last["win_share_high"]])
    print(f"Learned from {last['steps']:,.0f} decisions in {last['seconds']:.0f} s.")
    share, opponent = last["win_share"], config.evaluation.opponent
    print(f"Sampling its policy, the agent wins {share:.1%} ({interval}) against {opponent}.")
    print(f"Run folder: {path}")
