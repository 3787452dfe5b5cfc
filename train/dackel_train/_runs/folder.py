"""The files of one training run."""

import csv
import json
import os
import platform
import shlex
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import yaml

from dackel_agents._specs.spec import CHECKPOINT_NAME
from dackel_env import DackelError
from dackel_env._base.files import write_file
from dackel_env._base.formats import Format

from .._config.reader import Draft
from .._config.training import TrainConfig, resolved

_FORMAT = Format("dackel-run", "run", has_env_version=False)
_PACKAGES = ("dackel-drauf", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")
COLUMNS = (
    *("steps", "updates", "games", "seconds", "steps_per_second"),
    *("win_share", "win_share_low", "win_share_high"),
    *("loss", "policy_gradient_loss", "value_loss", "entropy", "approx_kl", "clip_fraction"),
    *("explained_variance", "learning_rate", "entropy_coef"),
)
Row = dict[str, float]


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

    def require_free(self) -> None:
        if self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            hint = f", or go on with: dackel train --resume {self.path}" * self.about_file.exists()
            raise DackelError(f"{self.path} exists already. Choose another folder{hint}")

    def is_finished(self) -> bool:
        """The curve is the last thing that a run writes."""
        if not self.curve_file.exists():
            return False
        rows = self.metrics()
        return bool(rows) and rows[-1]["steps"] >= self.config().steps

    def create(self, config: TrainConfig) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        about = _FORMAT.header | {
            "seed": config.seed,
            "command": shlex.join([Path(sys.argv[0]).name, *sys.argv[1:]]),
            "python": platform.python_version(),
            "packages": {name: metadata.version(name) for name in _PACKAGES},
        }
        text = yaml.safe_dump(resolved(config), sort_keys=False, default_flow_style=None)
        write_file(self.config_file, text)
        write_file(self.about_file, json.dumps(about, indent=2) + "\n")

    def config(self) -> TrainConfig:
        if not self.about_file.exists():
            raise DackelError(f"{self.path} is no run folder: it has no run.json")
        _FORMAT.read_json(self.about_file)
        return Draft.read(self.config_file).check(TrainConfig)

    def metrics(self) -> list[Row]:
        """Every whole row. A crash may have cut the last one short."""
        if not self.metrics_file.exists():
            return []
        try:
            whole_lines = self.metrics_file.read_text("utf-8-sig").split("\n")[:-1]
            return [
                {k: float(x) for k, x in row.items() if x} for row in csv.DictReader(whole_lines)
            ]
        except (ValueError, TypeError, csv.Error) as error:
            raise DackelError(f"{self.metrics_file} is damaged: {error}") from None

    def rewrite_metrics(self, rows: Iterable[Row]) -> None:
        write_file(self.metrics_file, ",".join(COLUMNS) + "\n" + "".join(map(_line, rows)))

    def add_metrics(self, row: Row) -> None:
        with self.metrics_file.open("a") as file:
            file.write(_line(row))
            file.flush()
            os.fsync(file.fileno())


def _line(row: Row) -> str:
    return ",".join(_cell(row[column]) if column in row else "" for column in COLUMNS) + "\n"


def _cell(number: float) -> str:
    return str(int(number)) if float(number).is_integer() else f"{number:.6g}"


def unused_folder(name: str) -> Path:
    """`runs/NAME`, with a number if that is taken."""
    path, number = Path("runs", name), 1
    while path.exists():
        number += 1
        path = Path("runs", f"{name}-{number}")
    return path
