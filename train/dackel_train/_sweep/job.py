"""One run of a sweep, here or on a worker that shares no files with us."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from dackel_env import DackelError
from dackel_env._base.files import write_file

from .._config.sources import Sources
from .._config.training import TrainConfig
from .._runs.folder import RunFolder
from .._runs.start import run


class JobResult(NamedTuple):
    failure: str | None
    files: dict[str, bytes]


@dataclass(frozen=True)
class Job:
    config: TrainConfig
    sources: Sources
    path: Path
    # The run folder as it stands, if it has to travel.
    files: dict[str, bytes] | None = None

    def prepared(self, travels: bool) -> Self:
        folder = RunFolder(self.path)
        if not folder.about_file.exists():
            folder.create(self.config, self.sources)
        return replace(self, files=_read_all(self.path)) if travels else self

    def receive(self, files: dict[str, bytes]) -> None:
        last = RunFolder(self.path).checkpoint_file.name
        _write_all(self.path, dict(sorted(files.items(), key=lambda file: file[0] == last)))


def train_job(job: Job) -> JobResult:
    if job.files is None:
        return JobResult(_train(job, job.path), {})
    with tempfile.TemporaryDirectory(prefix="dackel-") as scratch:
        _write_all(path := Path(scratch, "run"), job.files)
        return JobResult(_train(job, path), _read_all(path))


def _train(job: Job, path: Path) -> str | None:
    """A run that diverges is a result of the sweep, and must not stop the others."""
    try:
        run(job.config, RunFolder(path), job.sources)
    except (FloatingPointError, DackelError) as error:
        return str(error)
    return None


def _read_all(folder: Path) -> dict[str, bytes]:
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _write_all(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_file(folder / name, content)
