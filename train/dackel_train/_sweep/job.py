"""One run of a sweep, here or on a worker that shares no files with us."""

import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

from dackel_agents._specs.parcel import Parcel
from dackel_agents._specs.spec import Spec
from dackel_env import DackelError
from dackel_env._base.files import write_file

from .._config.training import TrainConfig, named_agents
from .._runs.folder import RunFolder
from .._runs.start import run


class JobResult(NamedTuple):
    failure: str | None
    files: dict[str, bytes]


@dataclass(frozen=True)
class Job:
    config: TrainConfig
    path: Path
    # What travels: the run folder as it stands, and the agents that the config names.
    files: dict[str, bytes] | None = None
    parcels: dict[str, Parcel] = field(default_factory=dict)

    def prepared(self, travels: bool) -> Self:
        folder = RunFolder(self.path)
        if not folder.about_file.exists():
            folder.create(self.config)
        if not travels:
            return self
        parcels = {spec: Parcel.pack(Spec.parse(spec)) for spec in named_agents(self.config)}
        return replace(self, files=_read_all(self.path), parcels=parcels)

    def receive(self, files: dict[str, bytes]) -> None:
        folder = RunFolder(self.path)
        if files:
            for stale in folder.tensorboard.glob("*.dackel"):
                stale.unlink()
        # The curve marks a run as finished, so it comes last.
        _write_all(
            self.path, dict(sorted(files.items(), key=lambda f: f[0] == folder.curve_file.name))
        )


def train_job(job: Job) -> JobResult:
    if job.files is None:
        return JobResult(_train(job.config, job.path), {})
    with tempfile.TemporaryDirectory(prefix="dackel-") as scratch:
        path, config = Path(scratch, "run"), job.config
        here = {spec: str(parcel.unpack(Path(scratch))) for spec, parcel in job.parcels.items()}
        opponents = {here.get(spec, spec): weight for spec, weight in config.opponents.items()}
        evaluation = config.evaluation.model_copy(
            update={"opponent": here[config.evaluation.opponent]}
        )
        _write_all(path, job.files)
        config = config.model_copy(
            update={
                "opponents": opponents,
                "evaluation": evaluation,
                "init": config.init and here[config.init],
            }
        )
        return JobResult(_train(config, path), _read_all(path))


def _train(config: TrainConfig, path: Path) -> str | None:
    """A run that diverges is a result of the sweep, and must not stop the others."""
    try:
        run(config, RunFolder(path), progress=False, is_new=False)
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
