"""Measures one agent over a grid of options, rates or keywords, with a tournament per point."""

import copy
import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from dackel_agents._evaluation.tournament.planning.config import TournamentConfig
from dackel_agents._evaluation.tournament.planning.entrants import read_entrant
from dackel_agents._evaluation.tournament.run import run_tournaments
from dackel_agents._output.folders import require_free
from dackel_agents._output.tables import csv_text, write_csv
from dackel_agents._roster.grammar import read_value, split_items
from dackel_agents._roster.pinned import SpecKeywordError
from dackel_env import DackelError, Options
from dackel_env._base.files import locked, write_file
from dackel_env._base.formats import Content, Format

from .._config.reader import Draft
from .._config.yaml_data import YamlError, parse
from .._figures import CURVE_COLUMNS, Curve, Panel, draw_figure
from .names import folder_name, label_of

MAX_POINTS = 1000
_MEASURES = ("games", "win_share", "ci95", "illegal_rate", "truncated")
_ADJUSTED = ("adjusted_win_share", "adjusted_ci95")

Point = dict[str, str]


def _with_uncounted_truncations(content: Content) -> Content:
    """Upgrade version 1, which did not count the games without a winner."""
    return content | {"points": [point | {"truncated": None} for point in content["points"]]}


FORMAT = Format("dackel-grid", "grid", upgrades=(_with_uncounted_truncations,))


def read_axes(texts: Sequence[str]) -> dict[str, list[str]]:
    """Read texts of the form `KEY=A,B,C`. A value in brackets or braces may contain commas."""
    axes: dict[str, list[str]] = {}
    for text in texts:
        key, _, listed = (word.strip() for word in text.partition("="))
        values = split_items(listed)
        if not (key and all(values)):
            raise DackelError(f"--vary {text}: expected KEY=A,B,C, such as memory.focus=20,60,100")
        if key.lower() in map(str.lower, axes) or len(set(values)) < len(values):
            raise DackelError(f"--vary {text}: a key or a value is given twice")
        axes[key] = values
    return axes


def play_grid(
    draft: Draft, axes: dict[str, list[str]], out: Path, workers: int, cluster: str | None
) -> dict[str, Any]:
    """Play a tournament for each combination of values in `axes`, and return `grid.json`'s content.

    `draft` is the config of a tournament with one agent. If it has no field, copies of the
    unchanged agent fill the other seats. Every point gets the same deals.
    """
    every = itertools.islice(itertools.product(*axes.values()), MAX_POINTS + 1)
    if len(points := [dict(zip(axes, values, strict=True)) for values in every]) > MAX_POINTS:
        raise DackelError(f"a grid may have at most {MAX_POINTS:,} points")
    if draft.content.get("field") is None:
        if all(key.lower().startswith("env.") for key in axes):
            raise DackelError("among its own copies an agent wins an even share: give a --field")
        alone = copy.deepcopy(draft)
        alone.put("judge", False, "")
        draft.put("field", alone.check(TournamentConfig).agents[0].given, "AGENT")
    base = draft.check(TournamentConfig)
    configs = [_config_at(point, draft, base) for point in points]
    require_free(out, "grid", "points")
    plans = list(zip(configs, _folders_of(points, out), strict=True))
    try:
        results = run_tournaments(plans, workers, cluster, progress=True, isolated=True)
    except SpecKeywordError as error:
        for key in axes.keys() & Options.model_fields:
            error.add_note(f"To vary the table's option, write env.{key}.")
        raise
    summaries = [result.summary for result in results]
    measures = _MEASURES + _ADJUSTED if base.judge else _MEASURES
    grid = FORMAT.header | {
        "agent": base.agents[0].name,
        "field": results[0].names[-1],
        "on_illegal": base.on_illegal,
        "points": [
            {"values": point, "even_share": 1 / summary["settings"]["env"]["num_players"]}
            | {key: summary["agents"][0][key] if summary["agents"] else None for key in measures}
            | {"failures": summary["failures"], "folder": str(folder)}
            for point, summary, (_, folder) in zip(points, summaries, plans, strict=True)
        ],
        "warnings": sorted({warning for summary in summaries for warning in summary["warnings"]}),
        "folder": str(out),
    }
    with locked(out):
        write_csv(out / "grid.csv", _csv_lines(grid, list(axes)))
        write_csv(out / "curves.csv", _curve_lines(grid, list(axes)))
        _draw(out / "grid.png", grid, axes)
        write_file(out / "grid.json", json.dumps(grid, indent=2) + "\n")
    return grid


def _config_at(point: Point, draft: Draft, base: TournamentConfig) -> TournamentConfig:
    """Return a point's tournament. A key under `env` sets an option, and any other the agent."""
    draft, entrant = copy.deepcopy(draft), base.agents[0]
    spec = entrant.given
    for key, value in point.items():
        origin = f"--vary {key}={value}"
        try:
            if key.lower().startswith("env."):
                draft.put(key, parse(value)[0], origin)
            else:
                varied = read_entrant(spec := f"{spec},{key}={value}", ("agents",))
                named = replace(varied, name=entrant.name, is_named=True)
                draft.put("agents", [named if entrant.is_named else varied], origin)
        except (YamlError, DackelError) as error:
            raise DackelError(f"{origin}: {error}") from None
    return draft.check(TournamentConfig)


def _folders_of(points: list[Point], out: Path) -> list[Path]:
    """Return each point's folder. One that an earlier release named differently keeps its name."""
    names = {folder.name: folder.name for folder in out.glob("points/*")}
    if (out / "grid.json").exists():
        for stored in FORMAT.read_json(out / "grid.json")["points"]:
            # A Windows path splits at both kinds of slash.
            names[label_of(stored["values"])] = PureWindowsPath(stored["folder"]).name
    return [out / "points" / names.get(label_of(point), folder_name(point)) for point in points]


def _csv_lines(grid: dict[str, Any], keys: list[str]) -> Iterator[list[Any]]:
    """Yield the lines of `grid.csv`: one for each point, with all of its measures."""
    yield [*map(csv_text, keys), *_columns(grid["points"][0])]
    for point in grid["points"]:
        yield [*_value_cells(point), *_columns(point).values()]


def _curve_lines(grid: dict[str, Any], keys: list[str]) -> Iterator[list[Any]]:
    """Yield the lines of `curves.csv`: one for each point and each kind of win share."""
    yield [*map(csv_text, keys), *CURVE_COLUMNS]
    for point in grid["points"]:
        for measure, interval in (("win_share", "ci95"), _ADJUSTED):
            if point.get(interval):
                yield [*_value_cells(point), measure, point[measure], *point[interval]]


def _value_cells(point: dict[str, Any]) -> list[str]:
    return [text if _is_number(text) else csv_text(text) for text in point["values"].values()]


def _columns(point: dict[str, Any]) -> dict[str, Any]:
    """Return a point's measures as CSV columns, with one column for each end of an interval."""
    columns: dict[str, Any] = {}
    for key in (key for key in _MEASURES + _ADJUSTED if key in point):
        if key.endswith("ci95"):
            share, (low, high) = key.replace("ci95", "win_share"), point[key] or ("", "")
            columns |= {f"{share}_low": low, f"{share}_high": high}
        else:
            columns[key] = point[key]
    return columns


def _is_number(text: str) -> bool:
    value = read_value(text)
    return isinstance(value, int | float) and not isinstance(value, bool)


def _draw(path: Path, grid: dict[str, Any], axes: dict[str, list[str]]) -> None:
    """Plot the win share against the first key, with a curve for each combination of the others."""
    first, *others = axes
    names = None if all(map(_is_number, axes[first])) else axes[first]
    rows_by_label = defaultdict(list)
    for point in grid["points"]:
        if point["ci95"]:
            values = point["values"]
            x = float(values[first]) if names is None else names.index(values[first])
            label = ", ".join(f"{key}={values[key]}" for key in others)
            rows_by_label[label].append((x, point["win_share"], *point["ci95"]))
    curves = [Curve(label, *np.transpose(sorted(rows))) for label, rows in rows_by_label.items()]
    levels = {point["even_share"]: "an even share" for point in grid["points"]}
    title = f"{grid['agent']} among copies of {grid['field']}, with 95% intervals"
    draw_figure(path, title, first, [Panel("", "win share", curves, levels)], x_names=names)
