"""Flags that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Replace a config value: env.memory=hazy."),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write to.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Players = Annotated[str | None, typer.Option(metavar="N", help="Seats at the table, 2 to 5.")]
Seed = Annotated[str | None, typer.Option(metavar="S", help="Fixes deals and choices.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to use.")]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Local processes. By default one per core.")
]
OnIllegal = Annotated[
    str | None,
    typer.Option(
        metavar="fail|random", help="With random, a random legal move replaces an illegal one."
    ),
]
TimeLimit = Annotated[
    str | None,
    typer.Option(metavar="SECONDS", help="Your own code fails if one call takes longer."),
]
Judge = Annotated[
    str | None,
    typer.Option(
        metavar="[AGENT]", help="Adjust win shares for luck. The field judges by default."
    ),
]


class WithBareJudge(TyperCommand):
    """A command that reads a bare `--judge` as `--judge true`, as Typer has no optional values."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = list(args)
        for place, following in enumerate([*args[1:], "-"][: len(args)]):
            if words[place] == "--judge" and following.startswith("-"):
                words[place] = "--judge=true"
        return super().parse_args(ctx, words)
