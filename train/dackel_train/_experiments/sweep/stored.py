"""Whether the runs that a sweep's folder already holds belong with the ones that it will train."""

import warnings
from collections import Counter
from collections.abc import Iterable
from importlib import metadata
from typing import Any

from dackel_env import DackelError
from dackel_env._base.errors import brief
from dackel_env._base.files import locked

from ..._config.reader import Draft
from ..._config.sources import given_paths, named_in, renamed
from ..._config.training import TrainConfig, differences
from ..._runs.start import mend
from .job import Job
from .measures import is_evaluated

_PACKAGE = "dackel-drauf"


def check_configs(jobs: Iterable[Job]) -> None:
    """Refuse a stored run of another config."""
    for job in jobs:
        if not job.folder.about_file.exists():
            job.folder.require_free(job.config)
            continue
        if _has_only_moved(job):
            with locked(job.path):
                job.folder.write_config(job.config)
        _require_same_config(job)


def check_sources(begun: Iterable[Job]) -> None:
    """Refuse a stored run of other files or opponents, and say what cannot be checked."""
    doubts: Counter[str] = Counter()
    release = metadata.version(_PACKAGE)
    for job in begun:
        folder = job.folder
        identities = folder.identities()
        if changes := job.sources.changes_since(identities):
            raise DackelError(
                f"{job.path} was trained with other files: {'; '.join(changes)}. "
                "Put them back, or choose another folder"
            )
        for source in job.sources.unchecked_by(identities):
            doubts[f"cannot tell whether {source} has changed"] += 1
        if (theirs := folder.about().get("packages", {}).get(_PACKAGE, release)) != release:
            doubts[f"were trained by release {theirs}, and this is {release}"] += 1
    for doubt, runs in doubts.items():
        warnings.warn(f"{runs:,} of the sweep's stored runs {doubt}", stacklevel=4)


def mended(job: Job) -> str | None:
    """Make a finished run's table and curve again. Returns the cause if its scores are lost."""
    try:
        rows = job.folder.metrics()
    except DackelError:
        rows = []
    if not rows or not is_evaluated(rows[-1]) or rows[-1]["steps"] < job.config.steps:
        return "it has lost its metrics; delete its folder to train it again"
    mend(job.folder, job.config)
    return None


def _has_only_moved(job: Job) -> bool:
    """Whether the run's files have the names and contents that they had, but other paths."""
    known = {
        key: {part: x for part, x in identity.items() if part != "moves"}
        for key, identity in job.folder.identities().items()
    }
    if not given_paths(job.config) or known != job.sources.identities:
        return False
    stored = Draft.read(job.folder.config_file).content
    try:
        paths = {_text_at(stored, key): text for key, text in named_in(job.config).items()}
        if all(was == now for was, now in paths.items()):
            return False
        return not differences(Draft(renamed(stored, paths)).check(TrainConfig), job.config)
    except (DackelError, LookupError, TypeError):
        return False  # Reading it as it is names the cause.


def _text_at(content: Any, dotted: str) -> Any:
    """A number is a place in a list or a mapping. A text may be short for either."""
    for key in dotted.split("."):
        if isinstance(content, str):
            break
        content = list(content)[int(key)] if key.isdecimal() else content[key]
    return content


def _require_same_config(job: Job) -> None:
    if changes := differences(job.folder.config(), job.config):
        keys = (
            f"{key} ({brief(was)} there, {brief(now)} here)" for key, (was, now) in changes.items()
        )
        raise DackelError(
            f"{job.path} holds a run with another config, which differs in {', '.join(keys)}. "
            "Choose another folder"
        )
