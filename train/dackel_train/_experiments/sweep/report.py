"""Writes a sweep's summary, tables and figures, anew from its runs each time."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dackel_agents._output.tables import csv_text, write_csv
from dackel_env._base.files import write_file

from ..._figures import CURVE_COLUMNS, STEPS_LABEL, Curve, Panel, csv_number, draw_figure
from ..._runs.metrics import Row, truncated_column
from ..names import as_cell, short_label
from .config import VARIANT
from .folder import FORMAT, SUMMARY_NAME, PlannedRun
from .measures import (
    EXPLOITABILITY,
    WIN_SHARE,
    SettingResult,
    measures_in,
    measures_of,
    sum_up,
    title_of,
    truncated_in,
)

_TITLE = "Interquartile mean over seeds, with 95% intervals"


def report(
    path: Path, settings: Sequence[Sequence[PlannedRun]], failures: Mapping[Path, str]
) -> dict[str, Any]:
    """Write the files at the top of the sweep's folder, and return the content of `sweep.json`.

    `settings` has the runs of each setting. Each must be finished, or have a cause in `failures`.
    """
    results, table = [], []
    for runs in settings:
        metrics = {run.seed: run.folder.metrics() for run in runs if run.path not in failures}
        table += [_row(run, metrics.get(run.seed)) for run in runs]
        if metrics:
            results.append(sum_up(runs[0].setting, metrics))
    columns = list(dict.fromkeys(column for row in table for column in row))
    summary: dict[str, Any] = FORMAT.header | {
        "folder": str(path),
        "settings": [_entry(result) for result in results],
        "runs": [{column: row.get(column) for column in columns} for row in table],
        "failures": [{"run": str(run), "cause": failures[run]} for run in sorted(failures)],
    }
    lines = (map(_safe, row.values()) for row in summary["runs"])
    write_csv(path / "runs.csv", [columns, *lines])
    write_csv(path / "sweep.csv", _by_setting(summary["settings"], measures_of(results)))
    write_csv(path / "curves.csv", _curve_lines([*settings[0][0].setting.values], results))
    _draw(path, [result for result in results if result.curves])
    write_file(path / SUMMARY_NAME, json.dumps(summary, indent=2) + "\n")
    return summary


def _draw(path: Path, results: list[SettingResult]) -> None:
    """Plot the curves against steps, and also against CPU time if the algorithms differ."""
    by_steps, by_seconds = path / "learning_curves.png", path / "curves_by_seconds.png"
    for stale in (by_steps, by_seconds):
        stale.unlink(missing_ok=True)
        stale.with_suffix(".pdf").unlink(missing_ok=True)
    if results:
        draw_figure(by_steps, _TITLE, STEPS_LABEL, _panels(results, "steps"))
    if len({result.setting.config.algorithm.kind for result in results}) > 1:
        draw_figure(by_seconds, _TITLE, "CPU seconds of learning", _panels(results, "seconds"))


def _panels(results: list[SettingResult], along: Literal["steps", "seconds"]) -> list[Panel]:
    labels = [short_label(result.setting.values).removeprefix(f"{VARIANT}=") for result in results]
    if len(set(labels)) < len(labels):
        labels = [result.setting.label for result in results]
    panels = []
    for measure in measures_of(results):
        curves, opponents = [], set()
        for label, result in zip(labels, results, strict=True):
            if measure in result.curves:
                x, seeds = getattr(result, along), result.scores[measure]
                curves.append(Curve(label, x, *result.curves[measure], seeds))
                opponents.add(measures_in(result.setting.config)[measure])
        if curves and measure == EXPLOITABILITY:
            panels.append(Panel(title_of(opponents), "exploitability", curves))
        elif curves:
            panels.append(Panel(title_of(opponents), "win share", curves))
    return panels


def _row(run: PlannedRun, metrics: list[Row] | None) -> dict[str, Any]:
    row = {key: as_cell(value) for key, value in run.setting.values.items()}
    row |= {"seed": run.seed, "finished": metrics is not None}
    row["run"] = f"{run.path.parent.name}/{run.path.name}"
    if metrics:
        for name in measures_in(run.config):
            columns = (name, f"{name}_low", f"{name}_high", truncated_column(name))
            row |= {name: None} | {key: metrics[-1][key] for key in columns if key in metrics[-1]}
    return row


def _entry(result: SettingResult) -> dict[str, Any]:
    measures, rows = {}, result.last_rows.values()
    for name, opponent in measures_in(result.setting.config).items():
        curves = result.curves.get(name, [[np.nan]] * 3)
        middle, low, high = (None if np.isnan(x[-1]) else float(x[-1]) for x in curves)
        measures[name] = {
            "opponent": opponent,
            "scores": [row.get(name) for row in rows],
            "iqm": middle,
            "ci95": None if low is None else [low, high],
        }
        if opponent:
            measures[name]["truncated"] = truncated_in(rows, name)
    return {"setting": result.setting.label, "seeds": [*result.last_rows], "measures": measures}


def _by_setting(entries: list[dict[str, Any]], measures: list[str]) -> list[list[Any]]:
    measures = measures or [WIN_SHARE]
    shares = [name for name in measures if name != EXPLOITABILITY]
    names = ["iqm" if name == WIN_SHARE else f"{name}_iqm" for name in measures]
    heads = [name + end for name in names for end in ("", "_low", "_high")]
    lines = [["setting", "runs", *heads, *map(truncated_column, shares)]]
    for entry in entries:
        found = {name: entry["measures"].get(name, {}) for name in measures}
        line: list[Any] = [csv_text(entry["setting"]), len(entry["seeds"])]
        for each in found.values():
            line += [each.get("iqm"), *(each.get("ci95") or (None, None))]
        lines.append([*line, *(found[name].get("truncated") for name in shares)])
    return lines


def _curve_lines(keys: list[str], results: list[SettingResult]) -> Iterator[list[Any]]:
    """Yield the lines of `curves.csv`: one for each setting, measure and evaluation."""
    yield [*keys, "seeds", "step", "cpu_seconds", *CURVE_COLUMNS]
    for result in results:
        values = [_safe(as_cell(value)) for value in result.setting.values.values()]
        for measure, curve in result.curves.items():
            for step, seconds, *point in zip(result.steps, result.seconds, *curve, strict=True):
                place = [len(result.last_rows), round(step), csv_number(seconds)]
                yield [*values, *place, measure, *map(csv_number, point)]


def _safe(cell: object) -> object:
    """Keep a spreadsheet from reading a text as a formula. JSON in brackets is safe as it is."""
    return csv_text(cell) if isinstance(cell, str) and not cell.startswith(("[", "{")) else cell
