"""The files of one training run."""

import json
import platform
import shlex
import sys
import warnings
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import yaml

from dackel_agents._neural.checkpoint import CHECKPOINT_NAME, read_checkpoint
from dackel_agents._output.folders import require_free
from dackel_agents._roster.pinned import without_guessed_files
from dackel_agents._roster.spec import Spec
from dackel_env import DackelError
from dackel_env._base.files import is_scratch, write_file
from dackel_env._base.formats import Content, Format

from .._config.reader import Draft
from .._config.sources import AGENT_KEYS, Identities, Sources
from .._config.training import TrainConfig, resolved
from .metrics import Row, read_metrics
from .resume import read_progress


def _with_unknown_sources(about: Content) -> Content:
    return about | {"sources": {}, "stores_defaults": True}


def _with_unknown_device(about: Content) -> Content:
    sources = {
        key: source | {"contents": without_guessed_files(source.get("contents"))}
        if key.startswith(AGENT_KEYS)
        else source
        for key, source in about.get("sources", {}).items()
    }
    return about | {"sources": sources, "device": None}


_FORMAT = Format(
    "dackel-run", "run", (_with_unknown_sources, _with_unknown_device), has_env_version=False
)
_PACKAGES = ("dackel-drauf", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.about_file = path / "run.json"
        self.config_file = path / "config.yaml"
        self.metrics_file = path / "metrics.csv"
        self.checkpoint_file = path / CHECKPOINT_NAME
        self.resume_file = path / "resume.safetensors"
        self.curve_file = path / "learning_curve.png"
        self.tensorboard = path / "tensorboard"
        self.kept = path / "checkpoints"

    def require_free(self, config: TrainConfig | None = None) -> None:
        """Refuse a folder that is in use. A start that broke off may have left `config` there."""
        with suppress(DackelError):
            if self._has_only_config() and self.config() == config:
                return
        if self.about_file.exists():
            raise DackelError(
                f"{self.path} exists already. Choose another folder, or go on with: "
                f"dackel train --resume {self.path}"
            )
        require_free(self.path, "run")

    def is_finished(self) -> bool:
        """The checkpoint with the last weights is the last thing that a run writes."""
        try:
            content = self.checkpoint_file.read_bytes()
            steps = read_checkpoint(content, str(self.checkpoint_file)).training["steps"]
        except (FileNotFoundError, DackelError, KeyError):
            return False
        return bool(self.about_file.exists() and steps >= self.config().steps)

    def create(self, config: TrainConfig, sources: Sources, device: str) -> None:
        about = _FORMAT.header | {
            "seed": config.seed,
            "command": shlex.join([Path(sys.argv[0]).name, *sys.argv[1:]]),
            "device": device,
            "python": platform.python_version(),
            "packages": {name: metadata.version(name) for name in _PACKAGES},
            "sources": sources.identities,
        }
        self.path.mkdir(parents=True, exist_ok=True)
        if not self.config_file.exists():
            self.write_config(config)
        write_file(self.about_file, json.dumps(about, indent=2) + "\n")

    def write_config(self, config: TrainConfig) -> None:
        plain = json.loads(json.dumps(resolved(config)))
        text = yaml.safe_dump(plain, sort_keys=False, default_flow_style=None)
        write_file(self.config_file, text)

    def about(self) -> Content:
        if not self.about_file.exists():
            raise DackelError(f"{self.path} is no run folder: it has no run.json")
        return _FORMAT.read_json(self.about_file)

    def config(self) -> TrainConfig:
        """What `init` names need not exist any more."""
        if not self._has_only_config():
            self.about()
        draft = Draft.read(self.config_file)
        try:
            return draft.check(TrainConfig)
        except DackelError:
            if not isinstance(init := draft.content.pop("init", None), str):
                raise
        return draft.check(TrainConfig).model_copy(update={"init": Spec(Path(init), given=init)})

    def identities(self) -> Identities:
        sources = self.about().get("sources", {})
        if not isinstance(sources, dict) or not all(isinstance(x, dict) for x in sources.values()):
            raise DackelError(f"{self.about_file} is damaged: its `sources` are no mapping")
        return sources

    def require_same(self, sources: Sources) -> None:
        """Refuse to go on against other agents, or with other code, than the run began with."""
        stored = self.identities()
        if changes := sources.changes_since(stored):
            raise DackelError(
                f"{self.path} began with other files: {'; '.join(changes)}. Put them back, or to "
                f"accept the change, delete its entry under `sources` in {self.about_file}"
            )
        if unchecked := sources.unchecked_by(stored):
            message = f"{self.path} cannot tell whether these have changed: {', '.join(unchecked)}"
            warnings.warn(message, stacklevel=2)

    def metrics(self) -> list[Row]:
        """Up to the latest save. metrics.csv is only a copy, unless there is no other."""
        with suppress(FileNotFoundError, DackelError):
            if (rows := read_progress(self.resume_file).rows) is not None:
                return rows
        return read_metrics(self.metrics_file)

    def kept_file(self, steps: int) -> Path:
        return self.kept / f"step-{steps:010}.safetensors"

    def _names(self) -> set[str]:
        return {each.name for each in self.path.iterdir() if not is_scratch(each)}

    def _has_only_config(self) -> bool:
        return self.path.is_dir() and self._names() == {self.config_file.name}


def warn_of_stored_goal(draft: Draft, config: TrainConfig) -> None:
    """A run folder of version 1 has its goal in config.yaml, whether or not that was chosen."""
    origin, parent = draft.origin(("env", "goal"))
    folder = RunFolder(parent)
    with suppress(DackelError):
        if origin.startswith(str(folder.config_file)) and folder.about().get("stores_defaults"):
            was = folder.config().env
            if was.goal == was.num_players == config.env.goal != config.env.num_players:
                warnings.warn(
                    f"{origin}: env.goal stays {was.goal}, which may only be the default for "
                    f"{was.num_players} seats. For the printed game, add "
                    f"--set env.goal={config.env.num_players}",
                    stacklevel=3,
                )
