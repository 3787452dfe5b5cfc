"""Scores a researcher's network, or a finished agent, beside the stored results."""

from collections.abc import Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dackel_agents._output.extras import require_extra
from dackel_agents._output.tables import csv_text, write_csv
from dackel_agents._roster.grammar import read_keywords, split_items
from dackel_agents._roster.pinned import PinnedAgent
from dackel_agents._roster.spec import AgentSource, Spec
from dackel_env import DackelError, Options
from dackel_env._base.errors import brief

from ..._config.reader import Draft, shipped_configs
from ..._config.sources import Sources
from ..._config.streams import MEASUREMENT, stream_seed
from ..._config.training import TrainConfig
from ..._figures import CURVE_COLUMNS, STEPS_LABEL, Curve, Panel, csv_number, draw_figure
from ..._runs import guard
from ..._runs.evaluation import Match
from ..sweep.run import run_sweep
from ..sweep.statistics import Estimate
from .results import curves_of, stored_curves
from .scores import MARKS, Result, results_of

_GAMES = 20_000


def memory_benchmark(
    network: str | None = None,
    out: str | PathLike[str] | None = None,
    *,
    agent: AgentSource | None = None,
    workers: int = 1,
    cluster: str | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Train a network on the three memory tasks, and score it beside the shipped networks.

    Called again with the same `out`, it keeps the finished runs and resumes the others.

    Args:
        network: A `network.kind` with its options after commas, as in `"nets.py:Lstm,hidden=64"`.
            Without one, nothing is trained.
        out: The folder for the tables, the figure and the sweep. By default it is
            `runs/memory-benchmark`.
        agent: A finished agent to score too, as `load` takes it. It plays 20,000 games a task.
        workers: How many runs are trained at a time.
        cluster: The address of a Dask scheduler, whose workers then do the training.
        progress: Whether to show progress on standard error.

    Returns:
        A dict. `scores` has a row for each task and network, ready for `pandas.DataFrame`.
        `failures` lists the runs that failed, and `folder` is where the files are.

    Example:
        ```python
        for row in memory_benchmark("gru,layers=2", workers=2)["scores"]:
            print(row["task"], row["network"], row["score"])
        ```
    """
    return run_benchmark(network, agent, out, workers, cluster, progress)


def run_benchmark(
    network: str | None,
    agent: AgentSource | None,
    out: str | PathLike[str] | None,
    workers: int,
    cluster: str | None,
    progress: bool,
    guarded: bool = False,
) -> dict[str, Any]:
    """Do what `memory_benchmark` does. If `guarded`, users' code runs in a process of its own."""
    require_extra("train", "the memory benchmark")
    path = Path("runs", "memory-benchmark") if out is None else Path(out)
    config = Draft.read(shipped_configs()["memory-base"]).check(TrainConfig)
    curves, played, failures = stored_curves(), [], []
    if agent is not None:
        pin = PinnedAgent.of(Spec.parse(agent), may_import=not guarded)
        name = str(pin.spec if callable(agent) else agent)
        own_code = [f"agent {name}"] if guarded and not pin.is_built_in else []
        played = guard.guarded(partial(_score_agent, pin, name, config), own_code, None)
    if network is not None:
        sweep = run_sweep(
            _sweep_config(network), path / "sweep", (), workers, cluster, progress, guarded
        )
        is_shipped = any(curve.network == network for curve in curves)
        curves += curves_of(sweep, f"{network} (yours)" if is_shipped else network)
        failures = sweep["failures"]
    results = [*results_of(curves, config), *played]
    rows = [score_row(result) for task in MARKS for result in results if result.task == task]
    path.mkdir(parents=True, exist_ok=True)
    lines = ((row | {"network": csv_text(row["network"])}).values() for row in rows)
    write_csv(path / "scores.csv", [rows[0], *lines])
    write_csv(path / "curves.csv", _curve_lines(results))
    _draw(path / "scores.png", results)
    return {"folder": str(path), "scores": rows, "failures": failures}


def _sweep_config(network: str) -> dict[str, Any]:
    """Return the config of the shipped sweep `memory`, with this network as its only one."""
    if not isinstance(network, str):
        raise DackelError(f"network must be a text such as 'nets.py:Lstm', not {brief(network)}")
    kind, *items = split_items(network)
    plan, base = (Draft.read(shipped_configs()[x]).content for x in ("memory", "memory-base"))
    base["network"] |= {"kind": kind, "options": read_keywords(items)}
    del plan["grid"]["network.kind"]
    return plan | {"base": base}


def _score_agent(pin: PinnedAgent, name: str, config: TrainConfig) -> list[Result]:
    """Have a finished agent play each task."""
    results, sources = [], Sources.of(config)
    for task in MARKS:
        on_task = config.model_copy(update={"env": Options(preset=task)})
        match = Match(on_task, sources, config.evaluation.opponent[0])
        score = match.score(pin.build_watched(name), _GAMES, stream_seed(0, MEASUREMENT))
        assert score.win_share is not None and score.ci95, "one round always has a winner"
        shares = Estimate(*np.array([[score.win_share, *score.ci95]]).T)
        results.append(Result(task, name, shares, score.truncated))
    return results


def _draw(path: Path, results: list[Result]) -> None:
    levels = dict.fromkeys((0.0, 1.0), "best play without (0) and with (1) memory")
    panels = []
    for task in MARKS:
        on_task = [result for result in results if result.task == task]
        curves = [Curve(x.network, x.steps, *x.scores, x.scores_by_seed) for x in on_task]
        panels.append(Panel(task, "score", curves, levels))
    title = "Memory benchmark: the mean over seeds, with 95% intervals"
    draw_figure(path, title, STEPS_LABEL, panels)


def _curve_lines(results: list[Result]) -> Iterator[list[Any]]:
    """Yield the lines of `curves.csv`. A finished agent has one point, without a step."""
    yield ["task", "network", "seeds", "step", *CURVE_COLUMNS]
    for result in results:
        steps = [None] if result.steps is None else [round(step) for step in result.steps]
        for measure, curve in (("score", result.scores), ("win_share", result.shares)):
            for step, *point in zip(steps, *curve, strict=True):
                place = [result.task, csv_text(result.network), result.seeds, step]
                yield [*place, measure, *map(csv_number, point)]


def score_row(result: Result) -> dict[str, Any]:
    """Return a result's row of `scores.csv`, which has its last evaluation."""
    row: dict[str, Any] = {"task": result.task, "network": result.network, "seeds": result.seeds}
    for name, estimate in (("score", result.scores), ("win_share", result.shares)):
        for end, curve in zip(("", "_low", "_high"), estimate, strict=True):
            row[name + end] = csv_number(curve[-1])
    return row | {key: getattr(result, key) for key in ("learning_rate", "seconds", "truncated")}
