"""The folder of one training run: its files, and the checks before it is used."""

import json
import platform
import shlex
import sys
import warnings
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from dackel_agents._neural.checkpoint import CHECKPOINT_NAME, read_checkpoint
from dackel_agents._output.folders import require_free
from dackel_agents._roster.identity import Identity, compare, without_guessed_files
from dackel_agents._roster.spec import Spec
from dackel_env import DackelError
from dackel_env._base.files import is_scratch, locked, write_file
from dackel_env._base.formats import Content, Format

from .._config.reader import Draft
from .._config.sources import Identities, Sources, named_in, renamed
from .._config.training import TrainConfig, differences, resolved
from .identities import changes, replays
from .metrics import Row, read_metrics
from .resume import read_progress


def _upgrade_version_1(about: Content) -> Content:
    """Version 1 recorded no sources, and wrote every default of `env` into config.yaml."""
    return about | {"sources": {}, "stores_defaults": True}


def _upgrade_version_2(about: Content) -> Content:
    """Version 2 recorded no device, and guessed which data files belong to an agent."""
    sources = dict(about.get("sources", {}))
    for key, source in sources.items():
        if key.startswith(("opponents", "evaluation")):
            sources[key] = source | {"contents": without_guessed_files(source.get("contents"))}
    return about | {"sources": sources, "device": None}


# Version 4 has more keys in each source. `Identity` does without them, so `dict` only copies.
_UPGRADES = (_upgrade_version_1, _upgrade_version_2, dict)
_FORMAT = Format("dackel-run", "run", _UPGRADES, has_env_version=False)
_PACKAGES = ("dackel-drauf", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")


class RunFolder:
    """The paths of a run's files. The folder need not exist yet."""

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
        """Whether the checkpoint has all of the config's steps. A run writes that file last."""
        try:
            content = self.checkpoint_file.read_bytes()
            steps = read_checkpoint(content, str(self.checkpoint_file)).training["steps"]
        except (FileNotFoundError, DackelError, KeyError):
            return False
        return bool(self.about_file.exists() and steps >= self.config().steps)

    def create(self, config: TrainConfig, identities: Identities, device: str) -> None:
        """Make the folder with its config.yaml and run.json."""
        about = _FORMAT.header | {
            "seed": config.seed,
            "command": shlex.join([Path(sys.argv[0]).name, *sys.argv[1:]]),
            "device": device,
            "python": platform.python_version(),
            "packages": {name: metadata.version(name) for name in _PACKAGES},
            "sources": {key: identity.to_json() for key, identity in identities.items()},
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
        """Return the content of run.json, upgraded to the newest version."""
        if not self.about_file.exists():
            raise DackelError(f"{self.path} is no run folder: it has no run.json")
        return _FORMAT.read_json(self.about_file)

    def config(self) -> TrainConfig:
        """Read config.yaml. The file that its `init` names need not exist any more."""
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
        """Return what run.json recorded about the run's agents and hooks."""
        sources = self.about().get("sources", {})
        try:
            return {key: Identity.from_json(entry) for key, entry in sources.items()}
        except (AttributeError, DackelError):
            raise DackelError(f"{self.about_file} is damaged: cannot read its `sources`") from None

    def require_same(self, sources: Sources, config: TrainConfig) -> None:
        """Refuse to go on against other agents, or with other code, than the run began with."""
        stored = self.identities()
        changed, doubts = changes(stored, sources, replays(stored, sources, config))
        if changed:
            raise DackelError(
                f"{self.path} began with other files: {'; '.join(changed)}. Put them back, or to "
                f"accept the change, delete its entry under `sources` in {self.about_file}"
            )
        for doubt in doubts:
            warnings.warn(f"{self.path} {doubt}", stacklevel=2)

    def follow_moved_files(self, config: TrainConfig, sources: Sources) -> None:
        """Write `config` to config.yaml, if it differs only in the paths of unchanged files."""
        content, stored, moved = Draft.read(self.config_file).content, self.identities(), {}
        # If the stored config cannot be read, `config()` will name the cause.
        with suppress(DackelError, LookupError, TypeError):
            for key, named in named_in(config).items():
                was, now, old_text = stored[key], sources.identities[key], _text_at(content, key)
                is_same = was.is_same_spec(now) and not compare(was, now).changes
                if is_same and old_text != str(named):
                    moved[old_text] = str(named)
            if moved and not differences(Draft(renamed(content, moved)).check(TrainConfig), config):
                with locked(self.path):
                    self.write_config(config)

    def metrics(self) -> list[Row]:
        """Return the rows up to the latest save, from the resume file or else metrics.csv."""
        with suppress(FileNotFoundError, DackelError):
            if (rows := read_progress(self.resume_file).rows) is not None:
                return rows
        return read_metrics(self.metrics_file)

    def kept_file(self, steps: int) -> Path:
        return self.kept / f"step-{steps:010}.safetensors"

    def _has_only_config(self) -> bool:
        if not self.path.is_dir():
            return False
        return [each for each in self.path.iterdir() if not is_scratch(each)] == [self.config_file]


def _text_at(content: Any, key: str) -> Any:
    """Return the text of an agent or hook in a stored config, given its key from `named_in`."""
    for part in key.split("."):
        if isinstance(content, str):  # A bare name is short for a section or a list.
            break
        content = list(content)[int(part)] if part.isdecimal() else content[part]
    return content


def warn_of_stored_goal(draft: Draft, config: TrainConfig) -> None:
    """Warn if the config.yaml of a version 1 run, which always has a goal, gets other seats."""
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
