"""A sweep's config, and the runs that it stands for."""

import copy
import itertools
import json
import math
import re
import zlib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from dackel_env import DackelError
from dackel_env._base.settings import Seed, SettingError, Settings, as_list

from .._config.reader import Draft
from .._config.training import TrainConfig, resolved
from .job import Job

MAX_RUNS = 10_000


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


def expand(draft: Draft, path: Path) -> dict[str, list[Job]]:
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
        label = (
            ",".join(f"{key.lower()}={_value_as_text(content, key)}" for key in plan.grid) or "base"
        )
        name = _folder_name(label)
        if name in seen:
            raise DackelError(f"{draft.origin(('grid',))[0]}: grid: {label} is given twice")
        seen.add(name)
        settings[label] = [
            Job(config.model_copy(update={"seed": seed}), path / name / f"seed-{seed}")
            for seed in plan.seeds
        ]
    return settings


def _value_as_text(content: Any, dotted: str) -> str:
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
