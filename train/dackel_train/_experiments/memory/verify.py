"""Checks that a memory benchmark's scores follow from its runs' metrics, for `dackel verify`."""

import json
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

from ..sweep.folder import SUMMARY_NAME
from ..sweep.statistics import Estimate
from .folder import SCORED, SCORES, TUNING, stored_protocol
from .protocols import Protocol
from .report import score_rows
from .results import RunCurve, curves_of, stored_curves
from .scores import Result, results_of
from .training import all_settings, scored_settings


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
    protocol = stored_protocol(path)
    assert protocol, "a folder with scores has a protocol"
    rows, curves = list(csv_rows(path / SCORES)), stored_curves(protocol)
    shipped = {curve.network for curve in curves}
    # A finished agent's rows have no seeds, since it was not trained here.
    played = [_played(row) for row in rows if not row["seeds"]]
    own = [row["network"] for row in rows if row["seeds"] and row["network"] not in shipped]
    if own:
        curves += _own_curves(path, protocol, own[0], findings)
    expected = score_rows(protocol, [*results_of(protocol, curves), *played])
    require_equal_rows(rows, as_csv_rows([expected[0], *map(dict.values, expected)]), SCORES)
    findings.checked.append(f"The shipped networks' rows in {SCORES} are those of {protocol.name}.")
    if own:
        findings.checked.append(f"The rows of {own[0]} follow from the metrics of its runs.")
        findings.unchecked.append("The runs' training and metrics, since a run stores no moves.")
    if played:
        findings.checked.append(f"The scores of {played[0].network} follow from its win shares.")
        findings.unchecked.append(f"The win shares of {played[0].network}, which have no moves.")
    findings.unchecked.append("The figure, and its curves.")


def _own_curves(path: Path, protocol: Protocol, name: str, findings: Findings) -> list[RunCurve]:
    """Read the curves of the user's network, after checking that no planned run is missing."""
    tuning: list[RunCurve] = []
    if protocol.tuning_seed is not None:
        planned = len(all_settings(protocol))
        tuning = _sweep_curves(path / TUNING, planned, name, findings)
    planned = len(scored_settings(protocol, tuning)) * len(protocol.seeds)
    return tuning + _sweep_curves(path / SCORED, planned, name, findings)


def _sweep_curves(folder: Path, planned: int, name: str, findings: Findings) -> list[RunCurve]:
    sweep: dict[str, Any] = json.loads((folder / SUMMARY_NAME).read_bytes())
    listed = {run["run"] for run in sweep["runs"]}
    if len(listed) != planned:
        raise DifferenceError(
            f"{folder.name}/{SUMMARY_NAME} lists {len(listed)} runs, but should have {planned}"
        )
    if failed := [run["run"] for run in sweep["runs"] if not run["finished"]]:
        findings.unchecked.append(f"Why these runs are not finished: {', '.join(failed)}.")
    return list(curves_of(sweep | {"folder": folder}, name))


def _played(row: dict[str, str]) -> Result:
    shares = [[float(row[f"win_share{end}"])] for end in ("", "_low", "_high")]
    return Result(row["task"], row["network"], Estimate(*np.array(shares)), int(row["truncated"]))
