"""Trains what is open of a sweep."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from dackel_agents._jobs.executor import open_executor
from dackel_agents._jobs.extras import require_extra
from dackel_agents._jobs.progress import progress_bar
from dackel_env._base.files import locked

from .._config.reader import Draft, Given
from .._config.sources import Sources
from .folder import mark_as_sweep, place_runs, require_same_config, require_sweep_or_free
from .grid import expand
from .job import Job, train_job
from .report import report


def sweep(
    config: Given,
    out: str | PathLike[str] | None = None,
    *,
    overrides: Iterable[str] = (),
    workers: int = 1,
    cluster: str | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Train every combination of a grid's values with every seed, and sum the runs up.

    Called again, it keeps the finished runs and resumes the others.

    Args:
        config: A path, a shipped config's name, or a mapping with `base`, `grid` and `seeds`.
        out: The sweep's folder. By default it is `runs/NAME`.
        overrides: Texts of the form `key.path=value`, which change `config`.
        workers: How many runs are trained at a time, each in a process of its own.
        cluster: The address of a Dask scheduler, whose workers then do the training.
        progress: Whether to show progress on standard error.

    Returns:
        The content of `sweep.json`. `settings` has an entry per setting, with the interquartile
        mean over its seeds. `runs` has a row per run, ready for `pandas.DataFrame`. `failures`
        has the `run` and the `cause` for each one that failed.

    Example:
        ```python
        config = {"base": "quick", "grid": {"ppo.entropy": [0.01, 0.05]}, "seeds": [0, 1, 2]}
        for each in sweep(config, "runs/entropy")["settings"]:
            print(each["setting"], each["iqm"], each["ci95"])
        ```
    """
    return run_sweep(config, out, overrides, workers, cluster, progress, guarded=False)


def run_sweep(
    config: Given,
    out: str | PathLike[str] | None,
    overrides: Iterable[str],
    workers: int,
    cluster: str | None,
    progress: bool,
    guarded: bool,
) -> dict[str, Any]:
    """If `guarded`, users' code never runs in this process, which must outlive its crashes."""
    draft = Draft.read(config).override(overrides)
    path = Path("runs", draft.name) if out is None else Path(out)
    settings = expand(draft)
    require_extra("train", "a sweep")
    require_sweep_or_free(path)
    placed = place_runs(path, settings)
    runs = [run for each in placed for run in each]
    for run in runs:
        require_same_config(run)
    jobs = []
    for setting, its_runs in zip(settings, placed, strict=True):
        sources = Sources.of(setting.config)
        for agent in sources.agents.values():
            agent.build()
        open_runs = (run for run in its_runs if not run.folder.is_finished())
        jobs += [Job(run.config, sources, run.path) for run in open_runs]

    failures = {}
    with (
        open_executor(workers, cluster, len(jobs)) as executor,
        locked(path),
        progress_bar("Sweeping", len(runs), "runs", progress) as show,
    ):
        mark_as_sweep(path)
        show(done := len(runs) - len(jobs), "")
        prepared = (job.prepared(travels=not executor.shares_files) for job in jobs)
        for job, result in executor.run(train_job, prepared):
            job.receive(result.files)
            if result.failure:
                failures[job.path] = result.failure
            show(done := done + 1, "")
        return report(path, placed, failures)
