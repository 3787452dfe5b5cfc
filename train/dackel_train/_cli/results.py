"""Results, as the commands print them."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from dackel_agents._tournament import wording

from .._runs.folder import RunFolder


@contextmanager
def results_only_on_stdout() -> Iterator[None]:
    """Whatever an agent prints, here or in a local worker, goes to standard error."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def print_run(path: Path) -> None:
    folder = RunFolder(path)
    last, config = folder.metrics()[-1], folder.config()
    interval = wording.interval([last["win_share_low"], last["win_share_high"]])
    print(f"Learned from {last['steps']:,.0f} decisions in {last['seconds']:.0f} s.")
    share, opponent = last["win_share"], config.evaluation.opponent
    print(f"Sampling its policy, the agent wins {share:.1%} ({interval}) against {opponent}.")
    print(f"Run folder: {path}")


def print_tournament(summary: dict[str, Any], out: Path | None, as_json: bool) -> None:
    for failure in summary["failures"]:
        _say(wording.failure(failure), stderr=True)
    if as_json:
        print(json.dumps(summary, indent=2))
        return
    if summary["agents"]:
        _say(wording.headline(summary))
        _table(*wording.standings(summary))
        if 1 < len(summary["agents"]) <= wording.MAX_TO_COMPARE:
            _say("Head to head: how often the row ends with fewer cards than the column")
            _table(*wording.head_to_head(summary))
            _say("Differences in win share, paired by deal")
            _table(*wording.differences(summary))
    if out:
        _say(f"Report: {out / 'report.html'}")


def print_exploit(result: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(result, indent=2))
        return
    _say(
        f"Lower bound on the exploitability of {result['agent']}, after {result['steps']:,} steps."
        f" An even share is {result['even_share']:.1%}."
    )
    rows = (
        [way, f"{each['games']:,}", f"{each['win_share']:.1%}", wording.interval(each["ci95"])]
        for way, each in result["lower_bound_on_exploitability"].items()
    )
    _table(["Best response", "Games", "Win share", "95% interval"], rows)
    _say(f"Run folder: {result['run']}")


def print_sweep(result: dict[str, Any], as_json: bool) -> None:
    for failure in result["failures"]:
        _say(f"{failure['run']} failed: {failure['cause']}", stderr=True)
    if as_json:
        print(json.dumps(result, indent=2))
        return
    _say("Final win share: the interquartile mean over seeds, with a bootstrap interval")
    rows = (
        [
            each["setting"],
            str(len(each["seeds"])),
            f"{each['iqm']:.1%}",
            wording.interval(each["ci95"]),
        ]
        for each in result["settings"]
    )
    _table(["Setting", "Runs", "Win share", "95% interval"], rows)
    _say(f"Runs and curves: {result['folder']}")


def _say(text: str, stderr: bool = False) -> None:
    Console(stderr=stderr).print(Text(text), soft_wrap=True)


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    first = Column(Text(heads[0]), overflow="fold")
    others = (Column(Text(head), justify="right", overflow="fold") for head in heads[1:])
    table = Table(first, *others, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    if not console.is_terminal:
        console.width = 400
    console.print(table)
