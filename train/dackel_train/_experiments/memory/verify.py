"""Checks that a memory benchmark's scores follow from its runs' metrics, for `dackel verify`."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from dackel_agents._evaluation.tournament.verifying.findings import (
    DifferenceError,
    Findings,
    as_csv_rows,
    csv_rows,
    damage_is_a_difference,
    require_equal_rows,
)

from ..._config.reader import Draft, shipped_configs
from ..._config.training import TrainConfig
from ..sweep.statistics import Estimate
from .benchmark import score_row
from .results import RunCurve, curves_of, stored_curves
from .scores import MARKS, Result, results_of

SCORES = "scores.csv"


def verify_benchmark(path: Path) -> Findings:
    """Compute a folder's `scores.csv` again. It writes nothing, and runs no user's code."""
    findings = Findings()
    try:
        with damage_is_a_difference():
            _check_scores(path, findings)
    except DifferenceError as error:
        findings.difference = str(error)
    return findings


def _check_scores(path: Path, findings: Findings) -> None:
    rows, curves = list(csv_rows(path / SCORES)), stored_curves()
    shipped = {curve.network for curve in curves}
    # A finished agent's rows have no seeds, since it was not trained here.
    played = [_played(row) for row in rows if not row["seeds"]]
    own = [row["network"] for row in rows if row["seeds"] and row["network"] not in shipped]
    if own:
        curves += _own_curves(path / "sweep", own[0], findings)
    config = Draft.read(shipped_configs()["memory-base"]).check(TrainConfig)
    results = [*results_of(curves, config), *played]
    expected = [score_row(result) for task in MARKS for result in results if result.task == task]
    require_equal_rows(rows, as_csv_rows([expected[0], *map(dict.values, expected)]), SCORES)
    findings.checked.append(f"The shipped networks' rows in {SCORES} are those of this release.")
    if own:
        findings.checked.append(f"The rows of {own[0]} follow from the metrics of its runs.")
        findings.unchecked.append("The runs' training and metrics, since a run stores no moves.")
    if played:
        findings.checked.append(f"The scores of {played[0].network} follow from its win shares.")
        findings.unchecked.append(f"The win shares of {played[0].network}, which have no moves.")
    findings.unchecked.append("The figure, and its curves.")


def _own_curves(folder: Path, name: str, findings: Findings) -> list[RunCurve]:
    """Read the curves of the user's network, after checking that no planned run is missing."""
    sweep: dict[str, Any] = json.loads((folder / "sweep.json").read_bytes())
    plan = Draft.read(shipped_configs()["memory"]).content
    axes = [values for key, values in plan["grid"].items() if key != "network.kind"]
    planned = math.prod(map(len, axes)) * len(plan["seeds"])
    listed = {run["run"] for run in sweep["runs"]}
    if len(listed) != planned:
        raise DifferenceError(
            f"sweep/sweep.json lists {len(listed)} runs, but should have {planned}"
        )
    if failed := [run["run"] for run in sweep["runs"] if not run["finished"]]:
        findings.unchecked.append(f"Why these runs are not finished: {', '.join(failed)}.")
    return list(curves_of(sweep | {"folder": folder}, name))


def _played(row: dict[str, str]) -> Result:
    shares = [[float(row[f"win_share{end}"])] for end in ("", "_low", "_high")]
    return Result(row["task"], row["network"], Estimate(*np.array(shares)), int(row["truncated"]))
