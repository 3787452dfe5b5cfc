"""Trains one run of a sweep, on this machine or on a worker that shares no files with it."""

import tempfile
import threading
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from dackel_agents._code.hooks import Hook
from dackel_agents._code.watch import watched, watching
from dackel_agents._roster.identity import Replay
from dackel_agents._roster.pinned import PinnedAgent
from dackel_env import DackelError
from dackel_env._base.files import is_scratch, locked, write_file

from ..._config.sources import Sources
from ..._config.training import TrainConfig
from ..._runs.folder import RunFolder
from ..._runs.identities import replays
from ..._runs.start import run

Files = dict[str, bytes]

# Runs in two threads of a cluster's worker would draw from the same generator of torch.
_ONE_RUN_AT_A_TIME = threading.Lock()


class JobResult(NamedTuple):
    """The cause if a run failed, and from a cluster also the run's files and warnings."""

    failure: str | None
    files: Files | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    """Everything that a worker needs to train one run."""

    config: TrainConfig
    sources: Sources
    path: Path
    time_limit: float | None
    files: Files | None = None
    """The files from which the run resumes, if its worker cannot read `path`."""

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.path)

    def with_its_files(self) -> Self:
        folder = self.folder
        if not folder.about_file.exists():
            return replace(self, files={})
        needed = [folder.config_file, folder.about_file, folder.resume_file, folder.metrics_file]
        return replace(self, files=_read(self.path, [*needed, *folder.tensorboard.glob("*")]))

    def receive(self, result: JobResult) -> str | None:
        """Store what came back, and return the cause if the run failed."""
        for warning in result.warnings:
            warnings.warn(warning, stacklevel=1)
        if result.files:
            with locked(self.path):
                _write(self.folder, result.files)
        return result.failure


def try_out(job: tuple[PinnedAgent | Hook, float | None]) -> None:
    """Load an agent or a hook within the time limit, which raises an error if it is wrong."""
    from ..._algorithms.factory import import_hook

    source, time_limit = job
    with watching(time_limit), watched(str(source), building=True):
        import_hook(source, "") if isinstance(source, Hook) else source.build()


def replay_agents(job: Job) -> dict[str, Replay | None]:
    """Ask the user's agents of a stored run about the games that the run has recorded."""
    with watching(job.time_limit):
        return replays(job.folder.identities(), job.sources, job.config)


def train_job(job: Job) -> JobResult:
    if job.files is None:
        return JobResult(_train(job, job.folder))
    with (
        _ONE_RUN_AT_A_TIME,
        tempfile.TemporaryDirectory(prefix="dackel-") as scratch,
        warnings.catch_warnings(record=True) as heard,
    ):
        _write(folder := RunFolder(Path(scratch, "run")), job.files)
        failure = _train(job, folder)
        files = _read(folder.path, [*folder.path.rglob("*")])

    def with_real_path(text: object) -> str:
        return str(text).replace(str(folder.path), str(job.path))

    said = tuple(with_real_path(each.message) for each in heard)
    return JobResult(failure and with_real_path(failure), files, said)


def _train(job: Job, folder: RunFolder) -> str | None:
    """Train the run. Return the cause of a failure, which must not stop the other runs."""
    try:
        with watching(job.time_limit):
            run(job.config, folder, job.sources)
    except (FloatingPointError, MemoryError, DackelError) as error:
        return str(error) or type(error).__name__
    return None


def _read(folder: Path, paths: list[Path]) -> Files:
    files = (path for path in paths if path.is_file() and not is_scratch(path))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _write(folder: RunFolder, files: Files) -> None:
    """Write the files in the order that a run does, so that it can resume if this breaks off."""
    order = {
        folder.config_file: -2,
        folder.about_file: -1,
        folder.resume_file: 1,
        folder.metrics_file: 2,
        folder.curve_file: 3,
        folder.checkpoint_file: 4,
    }
    contents = {folder.path / name: content for name, content in files.items()}
    for path in sorted(contents, key=lambda path: order.get(path, 0)):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, contents[path])
