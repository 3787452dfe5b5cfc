"""One figure for a setting's seeds, with an interval that holds for few of them."""

from typing import NamedTuple

import numpy as np
from scipy import special

from dackel_env._base.arrays import Array

_TRIMMED = 0.25
# Trimming four seeds would leave two, and so an interval twice as wide as that of three.
_TRIMMED_FROM = 5
_NORMAL = 1.96


class Estimate(NamedTuple):
    """The ends of the 95% interval are NaN where nothing is known of the spread."""

    middle: Array
    low: Array
    high: Array


def interquartile_mean(scores: Array, games: int | None = None) -> Estimate:
    """Over the seeds, which are the first axis. Give `games` if each score is a share of as many.

    The interval is Student's, with Yuen's standard error of a trimmed mean. A percentile bootstrap
    would miss the truth half the time with two seeds, and a quarter of the time with three.
    """
    seeds, ranked = len(scores), np.sort(scores, axis=0)
    cut = int(_TRIMMED * seeds) if seeds >= _TRIMMED_FROM else 0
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
    # Seeds may agree by chance, but the luck of their games remains: Agresti and Coull's interval.
    trials = seeds * games + _NORMAL**2
    centre = (middle * seeds * games + _NORMAL**2 / 2) / trials
    luck = _NORMAL * np.sqrt(centre * (1 - centre) / trials)
    low, high = np.minimum(middle - half, centre - luck), np.maximum(middle + half, centre + luck)
    return Estimate(middle, low.clip(0, 1), high.clip(0, 1))
