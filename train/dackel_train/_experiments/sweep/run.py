"""The function `sweep`, which trains the runs that are not finished yet."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

from dackel_agents._code.hooks import Hook
from dackel_agents._output.extras import require_extra
from dackel_agents._output.progress import progress_bar, say
from dackel_agents._roster.pinned import PinnedAgent
from dackel_agents._workers.executor import Executor, cores, open_executor
from dackel_agents._workers.worker import Crash, blame
from dackel_env import Batch, DackelError
from dackel_env._base.files import locked

from ..._config.reader import Draft, Given
from ..._config.sources import Sources
from .config import expand
from .folder import mark_as_sweep, place_runs, require_sweep_or_free
from .job import Job, train_job, try_out
from .report import report
from .stored import check_configs, check_sources, mend_finished_run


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
        config: A path, a shipped config's name, or a mapping with the keys of one.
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
            print(each["setting"], each["measures"]["win_share"]["iqm"])
        ```
    """
    return run_sweep(config, out, overrides, workers, cluster, progress, guarded=workers != 1)


def run_sweep(
    config: Given,
    out: str | PathLike[str] | None,
    overrides: Iterable[str],
    workers: int,
    cluster: str | None,
    progress: bool,
    guarded: bool,
    time_limit: float | None = None,
    begin: Callable[[], None] | None = None,
) -> dict[str, Any]:
    """Do what `sweep` does. If `guarded`, users' code runs in workers, which may safely crash.

    `begin` is called once all checks have passed, before the first file is written.
    """
    if time_limit and cluster is not None:
        raise DackelError("a time limit needs local workers: a cluster's cannot be stopped")
    draft = Draft.read(config).override(overrides)
    path = Path("runs", draft.name) if out is None else Path(out)
    settings = expand(draft)
    require_extra("train", "a sweep")
    require_sweep_or_free(path)
    placed = place_runs(path, settings)
    sources = Sources.of_all(setting.config for setting in settings)
    jobs = [
        Job(run.config, its_sources, run.path, time_limit)
        for runs, its_sources in zip(placed, sources, strict=True)
        for run in runs
    ]
    check_configs(jobs)
    waiting = [job for job in jobs if not job.folder.is_finished()]
    isolated = guarded and not all(job.sources.is_built_in for job in jobs)
    libraries = {name for job in waiting for name in job.sources.libraries}
    with open_executor(
        workers, cluster, len(waiting), isolated=isolated, libraries=libraries
    ) as executor:
        if cluster is None and min(workers, len(waiting)) > 1:
            _warn_of_threads(min(workers, len(waiting)), waiting)
            Batch(1).reset(0)  # Compile once here, so that the workers find it in the cache.
        # The checks run on this machine, so they need not wait for a cluster's workers.
        with (
            nullcontext(executor)
            if isolated and cluster is None
            else open_executor(1, None, 1, isolated=isolated) as local
        ):
            _try_out(waiting, local)
            check_sources(jobs, local)
        if begin:
            begin()
        with locked(path):
            mark_as_sweep(path)
            if kept := len(jobs) - len(waiting):
                say(f"Keeping {kept:,} of {len(jobs):,} runs, which are finished in {path}.")
            failures = _train(waiting, executor, kept, progress)
            for job in jobs:
                if job.path not in failures and (loss := mend_finished_run(job)):
                    failures[job.path] = loss
            return report(path, placed, failures)


def _warn_of_threads(workers: int, jobs: Sequence[Job]) -> None:
    """Warn of more threads than cores. Lowering them unasked would change the runs' weights."""
    threads = max(job.config.threads for job in jobs)
    if threads > 1 and workers * threads > cores():
        warnings.warn(
            f"{workers} workers with {threads} threads each must share {cores()} cores; "
            "`threads: 1` in the base is faster",
            stacklevel=4,
        )


def _try_out(jobs: Sequence[Job], executor: Executor) -> None:
    """Load each agent and hook once, so that a wrong one is refused before any run."""
    agents = {pin for job in jobs for pin in job.sources.agents.values()}
    hooks = {hook.digest: hook for job in jobs for hook in job.sources.hooks.values()}
    pins: list[PinnedAgent | Hook] = [*sorted(agents, key=lambda pin: str(pin.spec))]
    for each in [*pins, *hooks.values()]:
        # A crash is ignored here. It will happen again in a run, which then reports it.
        list(executor.attempt(try_out, [(each, jobs[0].time_limit)]))


def _train(jobs: Sequence[Job], executor: Executor, kept: int, progress: bool) -> dict[Path, str]:
    """Train the runs, and return the cause for each one that failed."""
    failures: dict[Path, str] = {}
    sent = jobs if executor.shares_files else (job.with_its_files() for job in jobs)
    try:
        with progress_bar("Sweeping", kept + len(jobs), "runs", progress) as show:
            show(kept, "")
            for done, (job, result) in enumerate(executor.attempt(train_job, sent), kept + 1):
                if isinstance(result, Crash):
                    failures[job.path] = blame(result, job.time_limit, job.sources.own_code)
                elif failure := job.receive(result):
                    failures[job.path] = failure
                show(done, f"{len(failures)} failed" if failures else "")
    except (KeyboardInterrupt, OSError) as stop:
        stop.__notes__ = ["The same command goes on with the sweep."]
        raise
    return failures
