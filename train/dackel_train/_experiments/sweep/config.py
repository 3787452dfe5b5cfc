"""Reads a sweep's config, and expands it into one training config for each setting."""

import copy
import itertools
import math
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from dackel_env import DackelError
from dackel_env._base.errors import brief
from dackel_env._base.settings import (
    Seed,
    SettingError,
    Settings,
    as_list,
    is_list,
    plain_list,
    real_number,
)

from ..._config.completion import completed
from ..._config.key_paths import keys_of, plain, reaches_into_memory, spelling
from ..._config.reader import Draft
from ..._config.sources import given_paths, renamed
from ..._config.training import TrainConfig, require_effect, why_idle
from ..._runs.folder import warn_of_stored_goal
from ..names import label_of

MAX_RUNS = 10_000
VARIANT = "variant"
# For these keys, one value stands for a list that repeats it.
_ONE_FOR_ALL = ("entropy", "learning_rate", "magnet.weight", "evaluation.opponent")


def _listed(seeds: object) -> object:
    """Refuse a single number, which could mean one seed or a count of seeds."""
    if is_list(seeds := plain_list(seeds)):
        return seeds
    raise SettingError(
        f"{brief(seeds)} may be one seed or a number of them; list them, as in [0, 1, 2]"
    )


class SweepConfig(Settings):
    base: Any = Field(description="a training config: a path, a shipped name, or its keys in place")
    grid: dict[str, Annotated[tuple[Any, ...], Field(min_length=1), BeforeValidator(as_list)]] = (
        Field(
            default_factory=dict, description="for each `key.path` of that config, a list of values"
        )
    )
    variants: dict[str, dict[str, Any] | None] = Field(
        default_factory=dict,
        description="for each name, the values of some `key.path`s, tried with the whole grid",
    )
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1), BeforeValidator(_listed)] = Field(
        description="a list of seeds; each setting is trained with every one"
    )

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if not isinstance(self.base, str | PathLike | Mapping):
            raise SettingError("expected a config's name, its path or its keys", ("base",))
        if len(set(self.seeds)) < len(self.seeds):
            raise SettingError("a seed is given twice", ("seeds",))
        in_grid = {key.strip().lower() for key in self.grid}
        places = {("grid",): self.grid} | {("variants", k): x for k, x in self.variants.items()}
        for place, keys in places.items():
            for key in keys or ():
                if key.strip().lower() == "seed":
                    raise SettingError("list the seeds under `seeds`", (*place, key))
                if place != ("grid",) and key.strip().lower() in in_grid:
                    raise SettingError("the grid sets it too", (*place, key))
        runs = math.prod(map(len, self.grid.values())) * len(self.seeds) * (len(self.variants) or 1)
        if runs > MAX_RUNS:
            raise SettingError(
                f"{runs:,} runs, but a sweep may have at most {MAX_RUNS:,}", ("grid",)
            )
        return self


class Setting(NamedTuple):
    """One combination of a variant and the grid's values."""

    values: dict[str, Any]
    config: TrainConfig
    seeds: tuple[int, ...]

    @property
    def label(self) -> str:
        return label_of(self.values)


def expand(draft: Draft) -> list[Setting]:
    """Return every combination of a variant and the grid's values, with its config checked."""
    plan = draft.check(SweepConfig)
    base = _base_of(plan, draft)
    settings: dict[str, Setting] = {}
    drafts: list[tuple[Draft, TrainConfig]] = []
    axes = (range(len(values)) for values in plan.grid.values())
    for variant, *places in itertools.product(plan.variants or [None], *axes):
        chosen, changed = dict(zip(plan.grid, places, strict=True)), copy.deepcopy(base)
        own = plan.variants.get(variant) or {}
        changes = [(key, value, ("variants", variant, key)) for key, value in own.items()]
        changes += [(key, plan.grid[key][at], ("grid", key, at)) for key, at in chosen.items()]
        for key, value, path in sorted(changes, key=lambda each: reaches_into_memory(each[0])):
            changed.put(key, value, *draft.origin(path))
        config = completed(changed)
        warn_of_stored_goal(changed, config)
        drafts.append((changed, config))
        values = ({} if variant is None else {VARIANT: variant}) | {
            key.lower(): _normalized(config, key, plan.grid[key][place])
            for key, place in chosen.items()
        }
        setting = Setting(values, config, plan.seeds)
        if settings.setdefault(setting.label, setting) is not setting:
            where = draft.origin(("grid",))[0]
            raise DackelError(f"{where}: grid: {setting.label} is given twice".removeprefix(": "))
    _refuse_idle_keys(plan, list(settings.values()), draft)
    require_effect(drafts)
    return list(settings.values())


def _normalized(config: TrainConfig, dotted: str, given: object) -> Any:
    """Return a grid's value as the config has it, so that `1e-2` and `0.01` are one setting.

    A path stays as it was given, so that a setting keeps its name when its files are moved.
    """
    # If the value is a whole section, try first to name it by only the keys that were given.
    for only_given in (True, False):
        value: Any = config.model_dump(mode="json", exclude_unset=only_given)
        with suppress(LookupError, TypeError, ValueError):
            for key in keys_of(dotted):
                value = value[int(key) if isinstance(value, list) else spelling(value, key)]
            is_repeated = dotted.lower().endswith(_ONE_FOR_ALL) and isinstance(value, list)
            value = value[0] if is_repeated and len(set(value)) == 1 else value
            return renamed(value, given_paths(config))
    # The config does not have this key if, for example, it is an opponent with the weight 0.
    with suppress(DackelError):
        return real_number(given)
    return plain(given)


def _refuse_idle_keys(plan: SweepConfig, settings: list[Setting], draft: Draft) -> None:
    """Refuse a key of the grid or of a variant that has no effect in any setting that has it.

    Otherwise its equal scores would look like the finding that the key does not matter.
    """
    uses: dict[tuple[str, ...], list[Setting]] = {
        ("grid", key): settings for key, values in plan.grid.items() if len(values) > 1
    }
    for name, keys in plan.variants.items():
        of_variant = [setting for setting in settings if setting.values[VARIANT] == name]
        uses |= {("variants", name, key): of_variant for key in keys or ()}
    for path, its_settings in uses.items():
        *section, key = path
        reasons = [why_idle(setting.config, keys_of(key.lower())) for setting in its_settings]
        if all(reasons):
            message = f"{'.'.join(section)}: {key} has no effect {reasons[0]}"
            raise DackelError(f"{draft.origin(path)[0]}: {message}".removeprefix(": "))


def _base_of(plan: SweepConfig, draft: Draft) -> Draft:
    if isinstance(plan.base, Mapping):
        origins = {keys[1:]: at for keys, at in draft.origins.items() if keys[:1] == ("base",)}
        return Draft(plain(plan.base), origins=origins)
    where, folder = draft.origin(("base",))
    try:
        return Draft.read(plan.base, folder)
    except DackelError as error:
        raise DackelError(f"{where}: base: {error}".lstrip(": ")) from None
