"""Checks that the runs already in a sweep's folder match the sweep that is to continue them."""

import warnings
from collections import Counter
from collections.abc import Iterable
from importlib import metadata

from dackel_agents._roster.identity import Replay
from dackel_agents._workers.executor import Executor
from dackel_agents._workers.worker import Crash
from dackel_env import DackelError
from dackel_env._base.errors import brief

from ..._config.training import differences
from ..._runs.identities import changes
from ..._runs.start import mend
from .job import Job, replay_agents
from .measures import is_evaluated

_PACKAGE = "dackel-drauf"


def check_configs(jobs: Iterable[Job]) -> None:
    """Refuse a stored run that has another config than the sweep gives it."""
    for job in jobs:
        if not job.folder.about_file.exists():
            job.folder.require_free(job.config)
            continue
        job.folder.follow_moved_files(job.config, job.sources)
        _require_same_config(job)


def check_sources(jobs: Iterable[Job], executor: Executor) -> None:
    """Refuse a stored run whose code or opponents have changed, and warn of what is uncertain."""
    doubts: Counter[str] = Counter()
    release = metadata.version(_PACKAGE)
    # The runs of a setting share their sources, so they need only one replay of the same games.
    replayed: dict[tuple[int, str], dict[str, Replay | None]] = {}
    for job in jobs:
        folder = job.folder
        if not folder.about_file.exists():
            continue
        stored = folder.identities()
        key = id(job.sources), repr(stored)
        if key not in replayed:
            replayed[key] = _replayed(job, executor)
        found = changes(stored, job.sources, replayed[key])
        if found.changed:
            raise DackelError(
                f"{job.path} was trained with other files: {'; '.join(found.changed)}. "
                "Put them back, or choose another folder"
            )
        doubts.update(found.doubts)
        if (theirs := folder.about().get("packages", {}).get(_PACKAGE, release)) != release:
            doubts[f"were trained by release {theirs}, and this is {release}"] += 1
    for doubt, runs in doubts.items():
        warnings.warn(f"{runs:,} of the sweep's stored runs {doubt}", stacklevel=4)


def _replayed(job: Job, executor: Executor) -> dict[str, Replay | None]:
    """Replay the run's recorded games. An agent that crashes is left for its run to report."""
    if all(pin.is_built_in for pin in job.sources.agents.values()):
        return {}
    ((_, result),) = executor.attempt(replay_agents, [job])
    return {} if isinstance(result, Crash) else result


def mend_finished_run(job: Job) -> str | None:
    """Write a run's table and curve again if damaged. If its scores are lost, return why."""
    try:
        rows = job.folder.metrics()
    except DackelError:
        rows = []
    if not rows or not is_evaluated(rows[-1]) or rows[-1]["steps"] < job.config.steps:
        return "it has lost its metrics; delete its folder to train it again"
    mend(job.folder, job.config)
    return None


def _require_same_config(job: Job) -> None:
    if changed := differences(job.folder.config(), job.config):
        keys = (
            f"{key} ({brief(was)} there, {brief(now)} here)" for key, (was, now) in changed.items()
        )
        raise DackelError(
            f"{job.path} holds a run with another config, which differs in {', '.join(keys)}. "
            "Choose another folder"
        )
