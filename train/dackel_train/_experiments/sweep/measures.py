"""Sums up the evaluations of a sweep's runs over the seeds of each setting."""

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
    """The summary of one setting's finished runs."""

    setting: Setting
    last_rows: dict[int, Row]
    """The last row of each run's metrics, by its seed."""
    steps: Array
    """The numbers of decisions learned from, at which the curves have their points."""
    seconds: Array
    """The seeds' median CPU time of learning at each point of the curves."""
    curves: dict[str, Estimate]
    """A curve for each measure in which at least one run ended with a score."""
    scores: dict[str, Array]
    """The scores from which each of these curves is averaged: seeds × points."""


def measures_in(config: TrainConfig) -> dict[str, str | None]:
    """Map `win_share`, `win_share_2` and so on to their opponents, and `exploitability` to None."""
    opponents = enumerate(config.evaluation.opponent)
    measures: dict[str, str | None] = {win_share_columns(at)[0]: str(x) for at, x in opponents}
    return measures | {EXPLOITABILITY: None} if config.evaluation.exact else measures


def measures_of(results: Sequence[SettingResult]) -> list[str]:
    names = dict.fromkeys(name for each in results for name in measures_in(each.setting.config))
    return sorted(names, key=lambda name: name == EXPLOITABILITY)


def title_of(opponents: set[str | None]) -> str:
    """Return the title of a measure that has these opponents across the settings."""
    first, *others = opponents
    if first is None:
        return "Exploitability"
    return "Win share against " + ("each setting's opponent" if others else without_folders(first))


def is_evaluated(row: Row) -> bool:
    """Whether this row of metrics holds an evaluation, even one in which no game had a winner."""
    return WIN_SHARE in row or truncated_column(WIN_SHARE) in row


def truncated_in(rows: Iterable[Row], share: str) -> int | None:
    """Count the games without a winner in these rows. Return None if a row lacks the count."""
    counts = [row.get(truncated_column(share)) for row in rows]
    return None if None in counts else int(sum(filter(None, counts)))


def sum_up(setting: Setting, metrics: dict[int, list[Row]]) -> SettingResult:
    """Sum up one setting from the rows of `metrics` that each finished seed has written."""
    config, runs = setting.config, list(metrics.values())
    scores = {
        measure: scores_of(runs, measure, config)
        for measure in measures_in(config)
        if any(measure in rows[-1] for rows in runs)
    }
    curves = {measure: curve_of(scores[measure], measure, config) for measure in scores}
    times = ([{"cpu_seconds": np.nan} | row for row in rows] for rows in runs)
    seconds = np.median([_when_due(rows, "cpu_seconds", config) for rows in times], axis=0)
    last_rows = {seed: rows[-1] for seed, rows in metrics.items()}
    return SettingResult(setting, last_rows, steps_of(config), seconds, curves, scores)


def steps_of(config: TrainConfig) -> Array:
    """Return the steps at which a run's evaluations are due."""
    return np.linspace(0, config.steps, config.evaluation.times + 1)


def scores_of(runs: Sequence[list[Row]], measure: str, config: TrainConfig) -> Array:
    """Return each run's score at each evaluation. One without any winner is an even share."""
    even = {measure: 1 / config.env.num_players}
    evaluations = ([even | row for row in rows if is_evaluated(row)] for rows in runs)
    return np.array([_when_due(rows, measure, config) for rows in evaluations])


def curve_of(scores: Array, measure: str, config: TrainConfig) -> Estimate:
    """Return the interquartile mean over the runs at each evaluation, with its interval."""
    games = None if measure == EXPLOITABILITY else config.evaluation.games
    return interquartile_mean(scores, games)


def _when_due(rows: list[Row], column: str, config: TrainConfig) -> Array:
    """Interpolate a column at the due steps, since a run evaluates only when an update ends."""
    values = [row[column] for row in rows]
    due = np.interp(steps_of(config), [row["steps"] for row in rows], values)
    return np.append(due[:-1], values[-1])
