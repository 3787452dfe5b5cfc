"""What a sweep's runs measured in their evaluations, summed up over each setting's seeds."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dackel_env._base.arrays import Array

from ..._config.training import TrainConfig
from ..._runs.metrics import Row, truncated_column, win_share_columns
from ..names import without_folders
from .config import Setting
from .statistics import Estimate, interquartile_mean

WIN_SHARE, EXPLOITABILITY = "win_share", "exploitability"


class SettingResult(NamedTuple):
    """A setting's finished runs. A measure has no curve if no run ended with a score in it."""

    setting: Setting
    last_rows: dict[int, Row]
    """By seed."""
    steps: Array
    seconds: Array
    """The CPU time of learning, as the median over the seeds, at each of those steps."""
    curves: dict[str, Estimate]


def measures_in(config: TrainConfig) -> dict[str, str | None]:
    """`win_share`, `win_share_2` and so on with their opponents, and `exploitability`."""
    opponents = enumerate(config.evaluation.opponent)
    measures: dict[str, str | None] = {win_share_columns(at)[0]: str(x) for at, x in opponents}
    return measures | {EXPLOITABILITY: None} if config.evaluation.exact else measures


def measures_of(outcomes: Sequence[SettingResult]) -> list[str]:
    names = dict.fromkeys(name for each in outcomes for name in measures_in(each.setting.config))
    return sorted(names, key=lambda name: name == EXPLOITABILITY)


def title_of(opponents: set[str | None]) -> str:
    """Of a measure, from its opponents in all settings."""
    first, *others = opponents
    if first is None:
        return "Exploitability"
    return "Win share against " + ("each setting's opponent" if others else without_folders(first))


def is_evaluated(row: Row) -> bool:
    """Runs before version 3 did not count truncated games."""
    return WIN_SHARE in row or truncated_column(WIN_SHARE) in row


def truncated_in(rows: Iterable[Row], share: str) -> int | None:
    """The games without a winner in these evaluations, if all have counted them."""
    counts = [row.get(truncated_column(share)) for row in rows]
    return None if None in counts else int(sum(filter(None, counts)))


def sum_up(setting: Setting, metrics: dict[int, list[Row]]) -> SettingResult:
    """`metrics` has the rows of each finished seed."""
    config, runs = setting.config, list(metrics.values())
    curves = {
        measure: curve_of(runs, measure, config)
        for measure in measures_in(config)
        if any(measure in rows[-1] for rows in runs)
    }
    times = ([{"cpu_seconds": np.nan} | row for row in rows] for rows in runs)
    seconds = np.median([_when_due(rows, "cpu_seconds", config) for rows in times], axis=0)
    last_rows = {seed: rows[-1] for seed, rows in metrics.items()}
    return SettingResult(setting, last_rows, steps_of(config), seconds, curves)


def steps_of(config: TrainConfig) -> Array:
    """Where the evaluations are due."""
    return np.linspace(0, config.steps, config.evaluation.times + 1)


def curve_of(runs: Sequence[list[Row]], measure: str, config: TrainConfig) -> Estimate:
    """Beside other seeds' games, those of an evaluation without a winner count as even too."""
    even = {measure: 1 / config.env.num_players}
    scores = [
        _when_due([even | x for x in rows if is_evaluated(x)], measure, config) for rows in runs
    ]
    games = None if measure == EXPLOITABILITY else config.evaluation.games
    return interquartile_mean(np.array(scores), games)


def _when_due(rows: list[Row], column: str, config: TrainConfig) -> Array:
    """Runs evaluate at slightly different steps, each at the end of an update."""
    values = [row[column] for row in rows]
    due = np.interp(steps_of(config), [row["steps"] for row in rows], values)
    return np.append(due[:-1], values[-1])
