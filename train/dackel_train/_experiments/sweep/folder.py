"""Assigns a folder to each run of a sweep."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dackel_agents._output.folders import require_free
from dackel_env import DackelError
from dackel_env._base.files import write_file
from dackel_env._base.formats import Format

from ..._config.training import TrainConfig, differences
from ..._runs.folder import RunFolder
from ..names import folder_name
from .config import Setting

# The summary is always written anew from the runs, so its upgrades need to change nothing.
FORMAT = Format("dackel-sweep", "sweep", (dict, dict), has_env_version=False)
SUMMARY_NAME = "sweep.json"


class PlannedRun(NamedTuple):
    """One setting with one seed, and the folder in which it is trained."""

    setting: Setting
    seed: int
    path: Path

    @property
    def config(self) -> TrainConfig:
        return self.setting.config.model_copy(update={"seed": self.seed})

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.path)


def require_sweep_or_free(path: Path) -> None:
    """Refuse a folder that holds anything but a sweep. Its summary may be damaged or missing."""
    try:
        content = json.loads((path / SUMMARY_NAME).read_bytes())
    except (OSError, ValueError, RecursionError):
        require_free(path, "sweep", "*/seed-*/run.json")
    else:
        FORMAT.check(content, path / SUMMARY_NAME)


def mark_as_sweep(path: Path) -> None:
    if not (path / SUMMARY_NAME).exists():
        write_file(path / SUMMARY_NAME, json.dumps(FORMAT.header))


def place_runs(path: Path, settings: Sequence[Setting]) -> list[list[PlannedRun]]:
    """Return the runs of each setting.

    If a folder of another name holds runs with a setting's config, the setting keeps that folder.
    An earlier release or the user may have named it.
    """
    homes = [path / folder_name(setting.values) for setting in settings]
    if len(set(homes)) < len(homes):
        twice = next(home.name for home in homes if homes.count(home) > 1)
        raise DackelError(f"grid: two settings would share the folder {twice}")
    others = dict(_configs_in(set(path.glob("*/")) - set(homes)))
    placed = []
    for setting, home in zip(settings, homes, strict=True):
        if others and not home.exists():
            home = next((x for x in others if not _differ(others[x], setting.config)), home)
            others.pop(home, None)
        placed.append([PlannedRun(setting, seed, home / f"seed-{seed}") for seed in setting.seeds])
    return placed


def _configs_in(homes: set[Path]) -> Iterator[tuple[Path, TrainConfig]]:
    for home in sorted(homes):
        if about := min(home.glob("seed-*/run.json"), default=None):
            with suppress(DackelError):  # An unreadable run may belong to no current setting.
                yield home, RunFolder(about.parent).config()


def _differ(stored: TrainConfig, config: TrainConfig) -> bool:
    return bool(differences(stored, config).keys() - {"seed"})
