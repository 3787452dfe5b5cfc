"""Trains what is open of a sweep."""

import json
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from dackel_agents._jobs.executor import open_executor
from dackel_agents._jobs.extras import require_extra
from dackel_agents._jobs.progress import progress_bar
from dackel_agents._specs.spec import load
from dackel_env import DackelError
from dackel_env._base.files import write_file

from .._config.reader import Draft, Given
from .._config.training import named_agents, resolved
from .._runs.folder import RunFolder
from .grid import expand
from .job import Job, train_job
from .report import FORMAT, report


def sweep(
    config: Given,
    out: str | PathLike[str] | None = None,
    *,
    overrides: Iterable[str] = (),
    workers: int = 1,
    cluster: str | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Train every run that is not finished, and sum all up. `out` defaults to `runs/NAME`."""
    draft = Draft.read(config).override(overrides)
    path = Path("runs", draft.name) if out is None else Path(out)
    settings = expand(draft, path)
    require_extra("train", "a sweep")
    jobs = [job for runs in settings.values() for job in runs]
    _require_own_folder(path, jobs)
    for spec in sorted({spec for job in jobs for spec in named_agents(job.config)}):
        load(spec)
    open_jobs = [job for job in jobs if not RunFolder(job.path).is_finished()]

    failures = []
    with (
        open_executor(workers, cluster, len(open_jobs)) as executor,
        progress_bar("Sweeping", len(jobs), "runs", progress) as show,
    ):
        path.mkdir(parents=True, exist_ok=True)
        if not (path / "sweep.json").exists():
            write_file(path / "sweep.json", json.dumps(FORMAT.header))
        show(done := len(jobs) - len(open_jobs), "")
        prepared = (job.prepared(travels=not executor.shares_files) for job in open_jobs)
        for job, result in executor.run(train_job, prepared):
            job.receive(result.files)
            if result.failure:
                failures.append({"run": str(job.path), "cause": result.failure})
            show(done := done + 1, "")
    return report(path, settings, sorted(failures, key=lambda failure: failure["run"]))


def _require_own_folder(path: Path, jobs: list[Job]) -> None:
    if (path / "sweep.json").is_file():
        FORMAT.read_json(path / "sweep.json")
    else:
        RunFolder(path).require_free()
    for job in jobs:
        folder = RunFolder(job.path)
        if folder.about_file.exists() and resolved(folder.config()) != resolved(job.config):
            raise DackelError(f"{job.path} holds a run with another config. Choose another folder")
