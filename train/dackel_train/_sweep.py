"""A grid of settings × seeds, each trained as an ordinary run."""

import copy
import itertools
import json
import math
import re
import zlib
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator
from scipy import stats

from dackel_agents._executor import open_executor
from dackel_agents._extras import require_extra
from dackel_agents._load import load
from dackel_agents._progress import progress_bar
from dackel_agents._tournament.folder import as_text, write_csv
from dackel_env import DackelError
from dackel_env._engine.compiler import Array
from dackel_env._files import write_file
from dackel_env._settings import Seed, SettingError, Settings, as_list

from ._config import TrainConfig, named_agents, resolved
from ._curves import draw_curves
from ._reader import Draft, Given
from ._run_folder import RunFolder
from ._sweep_job import Job, train_job

MAX_RUNS = 10_000
_HEADER = {"format": "dackel-sweep", "version": 1}
_RESAMPLES = 5000


class SweepConfig(Settings):
    base: Any = Field(description="a training config: a path, a shipped name, or its keys in place")
    grid: dict[str, Annotated[tuple[Any, ...], Field(min_length=1), BeforeValidator(as_list)]] = (
        Field(
            default_factory=dict, description="for each `key.path` of that config, a list of values"
        )
    )
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1), BeforeValidator(as_list)] = Field(
        description="a list of seeds; each setting is trained with every one"
    )

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if not isinstance(self.base, str | PathLike | Mapping):
            raise SettingError("expected a config's name, its path or its keys", ("base",))
        if len(set(self.seeds)) < len(self.seeds):
            raise SettingError("a seed is given twice", ("seeds",))
        for key in self.grid:
            if key.strip().lower() == "seed":
                raise SettingError("list the seeds under `seeds`", ("grid", key))
        runs = math.prod(map(len, self.grid.values())) * len(self.seeds)
        if runs > MAX_RUNS:
            raise SettingError(
                f"{runs:,} runs, but a sweep may have at most {MAX_RUNS:,}", ("grid",)
            )
        return self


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
    settings = _expand(draft, path)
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
            write_file(path / "sweep.json", json.dumps(_HEADER))
        show(done := len(jobs) - len(open_jobs), "")
        prepared = (job.prepared(travels=not executor.shares_files) for job in open_jobs)
        for job, outcome in executor.run(train_job, prepared):
            job.receive(outcome.files)
            if outcome.failure:
                failures.append({"run": str(job.path), "cause": outcome.failure})
            show(done := done + 1, "")
    return _report(path, settings, sorted(failures, key=lambda failure: failure["run"]))


def _expand(draft: Draft, path: Path) -> dict[str, list[Job]]:
    """Every run's checked config, by its setting's label."""
    plan = draft.check(SweepConfig)
    if isinstance(plan.base, Mapping):
        origins = {keys[1:]: at for keys, at in draft.origins.items() if keys[:1] == ("base",)}
        base = Draft(dict(plan.base), origins=origins)
    else:
        where, folder = draft.origin(("base",))
        try:
            base = Draft.read(plan.base, folder)
        except DackelError as error:
            raise DackelError(f"{where}: base: {error}".lstrip(": ")) from None
    settings: dict[str, list[Job]] = {}
    seen = set()
    for choices in itertools.product(*(enumerate(values) for values in plan.grid.values())):
        setting = copy.deepcopy(base)
        for key, (place, value) in zip(plan.grid, choices, strict=True):
            setting.put(key, value, *draft.origin(("grid", key, place)))
        config = setting.check(TrainConfig)
        content = resolved(config)
        label = ",".join(f"{key.lower()}={_spelt(content, key)}" for key in plan.grid) or "base"
        name = _folder_name(label)
        if name in seen:
            raise DackelError(f"{draft.origin(('grid',))[0]}: grid: {label} is given twice")
        seen.add(name)
        settings[label] = [
            Job(config.model_copy(update={"seed": seed}), path / name / f"seed-{seed}")
            for seed in plan.seeds
        ]
    return settings


def _spelt(content: Any, dotted: str) -> str:
    """A setting's value as it was understood, so that `1e-2` and `0.01` name the same folder."""
    for key in dotted.split("."):
        content = next(v for k, v in content.items() if k.lower() == key.strip().lower())
    if dotted.lower().endswith(("entropy", "learning_rate")) and content[0] == content[1]:
        content = content[0]
    return content if isinstance(content, str) else json.dumps(content, separators=(",", ":"))


def _folder_name(label: str) -> str:
    name = re.sub(r"[^\w.=+-]", "_", label, flags=re.ASCII)
    if len(name) <= 100 and not re.search(r"[^\w.=+,\[\]-]", label, flags=re.ASCII):
        return name
    return f"{name[:90]}-{zlib.crc32(label.encode()):08x}"


def _require_own_folder(path: Path, jobs: list[Job]) -> None:
    if not (path / "sweep.json").is_file():
        RunFolder(path).require_free()
    for job in jobs:
        folder = RunFolder(job.path)
        if folder.about_file.exists() and resolved(folder.config()) != resolved(job.config):
            raise DackelError(f"{job.path} holds a run with another config. Choose another folder")


def interquartile_mean(scores: Array) -> tuple[Array, Array, Array]:
    """Over the first axis, with the ends of a 95% percentile bootstrap interval."""
    draws = np.random.default_rng(0).integers(len(scores), size=(_RESAMPLES, len(scores)))
    resampled = np.stack([stats.trim_mean(column[draws], 0.25, axis=1) for column in scores.T], 1)
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    return np.asarray(stats.trim_mean(scores, 0.25)), low, high


def _report(
    path: Path, settings: dict[str, list[Job]], failures: list[dict[str, str]]
) -> dict[str, Any]:
    results, curves = [], {}
    for label, jobs in settings.items():
        finished = [job for job in jobs if RunFolder(job.path).is_finished()]
        if not finished:
            continue
        config = finished[0].config
        steps = np.linspace(0, config.steps, config.evaluation.times + 1)
        scores = np.array([_scores_at(steps, RunFolder(job.path)) for job in finished])
        middle, low, high = interquartile_mean(scores)
        curves[label] = list(zip(steps, middle, low, high, strict=True))
        results.append(
            {
                "setting": label,
                "seeds": [job.config.seed for job in finished],
                "win_shares": scores[:, -1].tolist(),
                "iqm": float(middle[-1]),
                "ci95": [float(low[-1]), float(high[-1])] if len(finished) > 1 else None,
            }
        )
    summary = _HEADER | {"folder": str(path), "settings": results, "failures": failures}
    write_file(path / "sweep.json", json.dumps(summary, indent=2) + "\n")
    lines = (
        [as_text(r["setting"]), len(r["seeds"]), r["iqm"], *(r["ci95"] or ("", ""))]
        for r in results
    )
    write_csv(path / "sweep.csv", [["setting", "runs", "iqm", "iqm_low", "iqm_high"], *lines])
    if curves:
        title = "Interquartile mean over seeds, with 95% bootstrap intervals"
        draw_curves(path / "learning_curves.png", curves, title, None)
    return summary


def _scores_at(steps: Array, folder: RunFolder) -> Array:
    """Runs evaluate at slightly different steps, each at the end of an update."""
    rows = [row for row in folder.metrics() if "win_share" in row]
    scores = np.interp(steps, [row["steps"] for row in rows], [row["win_share"] for row in rows])
    scores[-1] = rows[-1]["win_share"]
    return scores
