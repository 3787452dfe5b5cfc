"""The mean and the interquartile mean over seeds, with intervals that hold even for few seeds."""

from typing import NamedTuple

import numpy as np
from scipy import special

from dackel_env._base.arrays import Array

_TRIMMED = 0.25
# Trimming four seeds would leave two, and so an interval twice as wide as that of three.
_TRIMMED_FROM = 5
_NORMAL = 1.96


class Estimate(NamedTuple):
    """A value and the two ends of its 95% interval, which are NaN if the spread is unknown."""

    middle: Array
    low: Array
    high: Array


def interquartile_mean(scores: Array, games: int | None = None) -> Estimate:
    """Average scores between 0 and 1 over their first axis, the seeds, without the extremes.

    If each score is a share of wins, `games` is the number of games behind it.

    The interval is Student's, with Yuen's standard error of a trimmed mean. A percentile bootstrap
    would miss the truth half the time with two seeds, and a quarter of the time with three.
    """
    cut = int(_TRIMMED * len(scores)) if len(scores) >= _TRIMMED_FROM else 0
    return _trimmed_mean(scores, cut, games)


def mean(scores: Array, games: int | None = None) -> Estimate:
    """Average as `interquartile_mean` does, but over all seeds, so that a failed one counts."""
    return _trimmed_mean(scores, 0, games)


def _trimmed_mean(scores: Array, cut: int, games: int | None) -> Estimate:
    seeds, ranked = len(scores), np.sort(scores, axis=0)
    kept = ranked[cut : seeds - cut]
    middle = kept.mean(axis=0)
    if seeds < 2:
        return Estimate(middle, middle * np.nan, middle * np.nan)
    squares = seeds * ranked.clip(kept[0], kept[-1]).var(axis=0)
    error = np.sqrt(squares / (len(kept) * (len(kept) - 1)))
    half = special.stdtrit(len(kept) - 1, 0.975) * error
    if games is None:
        half = np.where(kept[0] < kept[-1], half, np.nan)
        return Estimate(middle, (middle - half).clip(0, 1), (middle + half).clip(0, 1))
    # Even if the seeds agree, the interval is at least Agresti and Coull's for all their games.
    trials = seeds * games + _NORMAL**2
    centre = (middle * seeds * games + _NORMAL**2 / 2) / trials
    luck = _NORMAL * np.sqrt(centre * (1 - centre) / trials)
    low, high = np.minimum(middle - half, centre - luck), np.maximum(middle + half, centre + luck)
    return Estimate(middle, low.clip(0, 1), high.clip(0, 1))
