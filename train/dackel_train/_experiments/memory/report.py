"""Writes the memory benchmark's tables and figure."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dackel_agents._output.tables import csv_text, write_csv

from ..._figures import CURVE_COLUMNS, STEPS_LABEL, Curve, Panel, csv_number, draw_figure
from ..sweep.statistics import Estimate
from .folder import SCORES
from .protocols import Protocol
from .scores import Result

_UNKNOWN = Estimate(*np.full((3, 1), np.nan))


def write_report(path: Path, protocol: Protocol, results: list[Result]) -> list[dict[str, Any]]:
    """Write the files, and return the rows of `scores.csv`."""
    rows = score_rows(protocol, results)
    lines = ((row | {"network": csv_text(row["network"])}).values() for row in rows)
    write_csv(path / SCORES, [rows[0], *lines])
    write_csv(path / "curves.csv", _curve_lines(protocol, results))
    _draw(path / "scores.png", protocol, results)
    return rows


def score_rows(protocol: Protocol, results: list[Result]) -> list[dict[str, Any]]:
    """Return a row for each result, with its last evaluation, in the order of the tasks."""
    tasks = list(protocol.tasks)
    in_order = sorted(results, key=lambda result: tasks.index(result.task))
    return [_score_row(result) | {"protocol": protocol.name} for result in in_order]


def _score_row(result: Result) -> dict[str, Any]:
    row: dict[str, Any] = {"task": result.task, "network": result.network, "seeds": result.seeds}
    row |= _last_point("score", result.scores) | _last_point("win_share", result.shares)
    row |= {key: getattr(result, key) for key in ("learning_rate", "seconds", "truncated")}
    return row | _last_point("area", result.area or _UNKNOWN)


def _last_point(name: str, estimate: Estimate) -> dict[str, float | None]:
    columns = name, f"{name}_low", f"{name}_high"
    return {column: csv_number(x[-1]) for column, x in zip(columns, estimate, strict=True)}


def _curve_lines(protocol: Protocol, results: list[Result]) -> Iterator[list[Any]]:
    """Yield the lines of `curves.csv`. A finished agent has one point, without a step."""
    yield ["protocol", "task", "network", "seeds", "step", *CURVE_COLUMNS]
    for result in results:
        steps = [None] if result.steps is None else [round(step) for step in result.steps]
        for measure, curve in (("score", result.scores), ("win_share", result.shares)):
            for step, *point in zip(steps, *curve, strict=True):
                place = [protocol.name, result.task, csv_text(result.network), result.seeds, step]
                yield [*place, measure, *map(csv_number, point)]


def _draw(path: Path, protocol: Protocol, results: list[Result]) -> None:
    levels = dict.fromkeys((0.0, 1.0), "the marks without (0) and with (1) memory")
    panels = []
    for task in protocol.tasks:
        on_task = [result for result in results if result.task == task]
        curves = [Curve(x.network, x.steps, *x.scores, x.scores_by_seed) for x in on_task]
        panels.append(Panel(task, "score", curves, levels))
    title = f"Memory benchmark, protocol {protocol.name}: the mean over seeds, with 95% intervals"
    draw_figure(path, title, STEPS_LABEL, panels)
