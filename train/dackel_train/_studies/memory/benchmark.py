"""Scores a researcher's network beside the stored results."""

from os import PathLike
from pathlib import Path
from typing import Any

from dackel_agents._code.text import split_keywords
from dackel_agents._output.extras import require_extra
from dackel_agents._output.tables import csv_text, write_csv
from dackel_env import DackelError
from dackel_env._base.errors import brief

from ..._config.reader import Draft, shipped_configs
from ..._config.training import TrainConfig
from ..sweep.run import run_sweep
from .results import curves_of, stored_curves
from .scores import Result, Task, tasks_of


def memory_benchmark(
    network: str | None = None,
    out: str | PathLike[str] | None = None,
    *,
    workers: int = 1,
    cluster: str | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Train a network on the three memory tasks, and score it beside the shipped networks.

    Called again with the same `out`, it keeps the finished runs and resumes the others.

    Args:
        network: A `network.kind` with its options after commas, as in `"nets.py:Lstm,hidden=64"`.
            Without one, nothing is trained and only the stored results are scored.
        out: The folder for `scores.csv`, `scores.png` and the sweep. By default it is
            `runs/memory-benchmark`.
        workers: How many runs are trained at a time.
        cluster: The address of a Dask scheduler, whose workers then do the training.
        progress: Whether to show progress on standard error.

    Returns:
        `scores` has a row per task and network, ready for `pandas.DataFrame`. `failures` is the
        sweep's, and `folder` is `out`.

    Example:
        ```python
        for row in memory_benchmark("gru,layers=2", workers=2)["scores"]:
            print(row["task"], row["network"], row["score"])
        ```
    """
    return run_benchmark(network, out, workers, cluster, progress)


def run_benchmark(
    network: str | None,
    out: str | PathLike[str] | None,
    workers: int,
    cluster: str | None,
    progress: bool,
    guarded: bool = False,
) -> dict[str, Any]:
    require_extra("train", "the memory benchmark")
    from .figure import draw_scores

    path = Path("runs", "memory-benchmark") if out is None else Path(out)
    curves, failures = stored_curves(), []
    if network is not None:
        sweep = run_sweep(_plan(network), path / "sweep", (), workers, cluster, progress, guarded)
        is_taken = any(curve.network == network for curve in curves)
        curves += curves_of(sweep, network + " (yours)" * is_taken)
        failures = sweep["failures"]
    tasks = tasks_of(curves, Draft.read(shipped_configs()["memory-base"]).check(TrainConfig))
    rows = [_row(task, result) for task in tasks for result in (*task.results, task.one)]
    path.mkdir(parents=True, exist_ok=True)
    lines = ((row | {"network": csv_text(row["network"])}).values() for row in rows)
    write_csv(path / "scores.csv", [rows[0], *lines])
    draw_scores(path / "scores.png", tasks)
    return {"folder": str(path), "scores": rows, "failures": failures}


def _plan(network: str) -> dict[str, Any]:
    """The shipped sweep, with this network in place of the shipped ones."""
    if not isinstance(network, str):
        raise DackelError(f"network must be a text such as 'nets.py:Lstm', not {brief(network)}")
    kind, options = split_keywords(network, Path())
    plan, base = (Draft.read(shipped_configs()[x]).content for x in ("memory", "memory-base"))
    base["network"] |= {"kind": kind, "options": options}
    del plan["grid"]["network.kind"]
    return plan | {"base": base}


def _row(task: Task, result: Result) -> dict[str, Any]:
    row: dict[str, Any] = {"task": task.name, "network": result.network}
    row |= {"open_twin": result is task.one, "seeds": result.seeds}
    for name, estimate in (("score", task.scores(result)), ("win_share", result.shares)):
        for end, curve in zip(("", "_low", "_high"), estimate, strict=True):
            row[name + end] = float(curve[-1]) if result.seeds > 1 or not end else None
    return row | {key: getattr(result, key) for key in ("learning_rate", "seconds", "truncated")}
