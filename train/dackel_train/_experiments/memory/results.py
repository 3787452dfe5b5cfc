"""Reads the learning curves of the benchmark's runs, and stores those of the shipped networks."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from dackel_agents._output.tables import write_csv

from ..._config.reader import Draft
from ..._runs.folder import RunFolder
from ..sweep.measures import is_evaluated
from .protocols import PRINTED, Protocol

_STORED = Path(__file__).with_name("stored")
_OF_A_RUN = ("network", "task", "learning_rate", "seed")
_MEASURED = ("steps", "seconds", "win_share", "truncated")


class RunCurve(NamedTuple):
    """The learning curve of one run. `rows` has the metrics of each evaluation."""

    network: str
    task: str
    learning_rate: float
    seed: int
    rows: list[dict[str, float]]


def curves_of(sweep: dict[str, Any], network: str) -> Iterator[RunCurve]:
    """Yield the curve of each finished run of a sweep, under the name `network`."""
    for run in sweep["runs"]:
        if run["finished"]:
            folder = RunFolder(Path(sweep["folder"], run["run"]))
            # The config is not checked, since that would need the file of the user's network.
            config = Draft.read(folder.config_file).content
            rows = [row for row in folder.metrics() if is_evaluated(row)]
            # CPU time does not depend on the machine's load, but older runs have only wall time.
            rows = [x | {"seconds": round(x.get("cpu_seconds", x["seconds"]), 1)} for x in rows]
            task, rate = config["env"].get("preset") or PRINTED, config["ppo"]["learning_rate"][0]
            yield RunCurve(network, task, float(rate), run["seed"], rows)


def stored_curves(protocol: Protocol) -> list[RunCurve]:
    runs, text = defaultdict(list), (_STORED / f"{protocol.name}.csv").read_text("utf-8")
    for line in csv.DictReader(text.splitlines()):
        runs[tuple(line[x] for x in _OF_A_RUN)].append({x: float(line[x]) for x in _MEASURED})
    return [
        RunCurve(network, task, float(rate), int(seed), rows)
        for (network, task, rate, seed), rows in runs.items()
    ]


def store(protocol: Protocol, curves: Iterable[RunCurve]) -> None:
    lines = (
        [*curve[:-1], *(row[name] for name in _MEASURED)] for curve in curves for row in curve.rows
    )
    write_csv(_STORED / f"{protocol.name}.csv", [[*_OF_A_RUN, *_MEASURED], *lines])
