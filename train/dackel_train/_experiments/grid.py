"""Measures agents over a grid of options, rates or keywords, with a tournament per point."""

import copy
import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from dackel_agents import TournamentResult
from dackel_agents._evaluation.tournament.planning.config import TournamentConfig
from dackel_agents._evaluation.tournament.planning.entrants import NamedSpec, read_entrant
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
from .grid_order import compare_agents
from .names import folder_name, label_of

MAX_POINTS = 1000
_MAX_PANELS = 24
_MEASURES = ("games", "win_share", "ci95", "illegal_rate", "truncated")
_ADJUSTED = ("adjusted_win_share", "adjusted_ci95")

Point = dict[str, str]


def _with_uncounted_truncations(content: Content) -> Content:
    """Upgrade version 1, which did not count the games without a winner."""
    return content | {"points": [point | {"truncated": None} for point in content["points"]]}


def _with_list_of_agents(content: Content) -> Content:
    """Upgrade version 2, which always had one agent."""
    agent = content["agent"]
    points = [point | {"agent": agent} for point in content["points"]]
    return content | {"agents": [agent], "points": points, "order": []}


FORMAT = Format("dackel-grid", "grid", upgrades=(_with_uncounted_truncations, _with_list_of_agents))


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

    `draft` is the config of a tournament. Without a field, several agents play each other, and a
    single agent plays among copies of itself as it was given. Every point gets the same deals.
    """
    every = itertools.islice(itertools.product(*axes.values()), MAX_POINTS + 1)
    if len(points := [dict(zip(axes, values, strict=True)) for values in every]) > MAX_POINTS:
        raise DackelError(f"a grid may have at most {MAX_POINTS:,} points")
    if draft.content.get("field") is None and len(draft.content["agents"]) == 1:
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
    names = [agent.name for agent in base.agents]
    measures = _MEASURES + _ADJUSTED if base.judge else _MEASURES
    grid = FORMAT.header | {
        "agents": names,
        "field": results[0].names[-1] if base.field else None,
        "on_illegal": base.on_illegal,
        "points": [
            {"values": point, "agent": name, "folder": str(folder)}
            | _figures_of(result, place, measures)
            for point, result, (_, folder) in zip(points, results, plans, strict=True)
            for place, name in enumerate(names)
        ],
        "order": compare_agents(names, [label_of(point) for point in points], results),
        "warnings": sorted({each for result in results for each in result.summary["warnings"]}),
        "folder": str(out),
    }
    with locked(out):
        write_csv(out / "grid.csv", _csv_lines(grid, list(axes)))
        write_csv(out / "curves.csv", _curve_lines(grid, list(axes)))
        _draw(out / "grid.png", grid, axes)
        write_file(out / "grid.json", json.dumps(grid, indent=2) + "\n")
    return grid


def _figures_of(result: TournamentResult, place: int, measures: Sequence[str]) -> dict[str, Any]:
    """Return the measures of the agent at this place of the list. They are None if it failed."""
    summary = result.summary
    standings = {each["name"]: each for each in summary["agents"]}
    standing = standings.get(result.names[place], {})
    figures = {"even_share": 1 / summary["settings"]["env"]["num_players"]}
    return (
        figures | {key: standing.get(key) for key in measures} | {"failures": summary["failures"]}
    )


def _config_at(point: Point, draft: Draft, base: TournamentConfig) -> TournamentConfig:
    """Return a point's tournament. A key under `env` sets an option, and any other the agents."""
    draft, agents = copy.deepcopy(draft), list(base.agents)
    for key, value in point.items():
        origin = f"--vary {key}={value}"
        try:
            if key.lower().startswith("env."):
                draft.put(key, parse(value)[0], origin)
            else:
                agents = [_with_keyword(agent, f"{key}={value}") for agent in agents]
                draft.put("agents", agents, origin)
        except (YamlError, DackelError) as error:
            raise DackelError(f"{origin}: {error}") from None
    return draft.check(TournamentConfig)


def _with_keyword(agent: NamedSpec, keyword: str) -> NamedSpec:
    varied = read_entrant(f"{agent.given},{keyword}", ("agents",))
    return replace(varied, name=agent.name, is_named=True) if agent.is_named else varied


def _folders_of(points: list[Point], out: Path) -> list[Path]:
    """Return each point's folder. One that an earlier release named differently keeps its name."""
    names = {folder.name: folder.name for folder in out.glob("points/*")}
    if (out / "grid.json").exists():
        for stored in FORMAT.read_json(out / "grid.json")["points"]:
            # A Windows path splits at both kinds of slash.
            names[label_of(stored["values"])] = PureWindowsPath(stored["folder"]).name
    return [out / "points" / names.get(label_of(point), folder_name(point)) for point in points]


def _csv_lines(grid: dict[str, Any], keys: list[str]) -> Iterator[list[Any]]:
    """Yield the lines of `grid.csv`: one for each point and agent, with all its measures."""
    yield [*map(csv_text, keys), "agent", *_columns(grid["points"][0])]
    for point in grid["points"]:
        yield [*_value_cells(point), *_columns(point).values()]


def _curve_lines(grid: dict[str, Any], keys: list[str]) -> Iterator[list[Any]]:
    """Yield the lines of `curves.csv`: one for each point, agent and kind of win share."""
    yield [*map(csv_text, keys), "agent", *CURVE_COLUMNS]
    for point in grid["points"]:
        for measure, interval in (("win_share", "ci95"), _ADJUSTED):
            if point.get(interval):
                yield [*_value_cells(point), measure, point[measure], *point[interval]]


def _value_cells(point: dict[str, Any]) -> list[str]:
    values = [text if _is_number(text) else csv_text(text) for text in point["values"].values()]
    return [*values, csv_text(point["agent"])]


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
    """Plot the win share against the first key.

    One agent gets a curve for each combination of the other keys. Several agents get a curve
    each, in a panel for each such combination.
    """
    first, *others = axes
    names = None if all(map(_is_number, axes[first])) else axes[first]
    rows: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    levels: dict[str, dict[float, str]] = defaultdict(dict)
    for point in grid["points"]:
        values = point["values"]
        setting = ", ".join(f"{key}={values[key]}" for key in others)
        panel, label = (setting, point["agent"]) if len(grid["agents"]) > 1 else ("", setting)
        levels[panel][point["even_share"]] = "an even share"
        if point["ci95"]:
            x = float(values[first]) if names is None else names.index(values[first])
            rows[panel][label].append((x, point["win_share"], *point["ci95"]))
    panels = []
    for panel in levels:
        curves = [Curve(label, *np.transpose(sorted(own))) for label, own in rows[panel].items()]
        panels.append(Panel(panel, "win share", curves, levels[panel]))
    title = f"{describe_grid(grid)}, with 95% intervals"
    if len(panels) > _MAX_PANELS:
        title += f"\nThese are the first {_MAX_PANELS} of {len(panels)} panels; curves.csv has all"
    draw_figure(path, title, first, panels[:_MAX_PANELS], x_names=names)


def describe_grid(grid: dict[str, Any]) -> str:
    """Say who plays whom in a grid."""
    agents = ", ".join(grid["agents"])
    if grid["field"] is None:
        return f"{agents}, against each other"
    each = "each " if len(grid["agents"]) > 1 else ""
    return f"{agents}, {each}alone among copies of {grid['field']}"
