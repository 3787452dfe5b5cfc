"""What a sweep's runs measured in their evaluations, summed up over each setting's seeds."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dackel_env._base.arrays import Array

from ..._config.training import TrainConfig
from ..._runs.metrics import Row
from .grid import Setting
from .names import without_folders
from .statistics import Estimate, interquartile_mean

WIN_SHARE, EXPLOITABILITY = "win_share", "exploitability"


class Outcome(NamedTuple):
    """A setting's finished runs. `scores` and `curves` are by measure, and end at the last step."""

    setting: Setting
    seeds: list[int]
    steps: Array
    scores: dict[str, Array]
    curves: dict[str, Estimate]


def measures_in(row: Iterable[str]) -> list[str]:
    """`win_share`, `win_share_2` and so on for the evaluation's opponents, and `exploitability`."""
    return [name for name in row if re.fullmatch(rf"{WIN_SHARE}(_\d+)?|{EXPLOITABILITY}", name)]


def measures_of(outcomes: Sequence[Outcome]) -> list[str]:
    names = dict.fromkeys(name for outcome in outcomes for name in outcome.curves)
    return sorted(names, key=lambda name: name == EXPLOITABILITY)


def opponent_in(config: TrainConfig, measure: str) -> str | None:
    place = measure.removeprefix(WIN_SHARE).removeprefix("_")
    return (
        None if measure == EXPLOITABILITY else str(config.evaluation.opponent[int(place or 1) - 1])
    )


def title_of(opponents: set[str | None]) -> str:
    """Of a measure, from its opponents in all settings."""
    first, *others = opponents
    if first is None:
        return "Exploitability"
    return "Win share against " + ("each setting's opponent" if others else without_folders(first))


def sum_up(setting: Setting, metrics: dict[int, list[Row]]) -> Outcome:
    """`metrics` has the rows of each finished seed."""
    evaluation = setting.config.evaluation
    steps = np.linspace(0, setting.config.steps, evaluation.times + 1)
    last_rows = [rows[-1] for rows in metrics.values()]
    scores = {
        measure: np.array([scores_at(steps, rows, measure) for rows in metrics.values()])
        for measure in measures_in(last_rows[0])
        if all(measure in row for row in last_rows)
    }
    curves = {
        measure: interquartile_mean(each, None if measure == EXPLOITABILITY else evaluation.games)
        for measure, each in scores.items()
    }
    return Outcome(setting, list(metrics), steps, scores, curves)


def scores_at(steps: Array, rows: list[Row], measure: str) -> Array:
    """Runs evaluate at slightly different steps, each at the end of an update."""
    rows = [row for row in rows if measure in row]
    scores = np.interp(steps, [row["steps"] for row in rows], [row[measure] for row in rows])
    scores[-1] = rows[-1][measure]
    return scores
