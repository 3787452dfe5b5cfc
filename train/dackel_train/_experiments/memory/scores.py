"""Turns win shares into scores: 0 is the best play without a memory, and 1 with a perfect one."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from dackel_env._base.arrays import Array

from ..._config.training import TrainConfig
from ..sweep.measures import WIN_SHARE, curve_of, scores_of, steps_of, truncated_in
from ..sweep.statistics import Estimate
from .results import RunCurve

# These win shares get the scores 0 and 1. benchmarks/memory_marks.py computes them exactly.
MARKS = {
    "memory-easy": (0.18083, 0.62481),
    "memory-medium": (0.18135, 0.62476),
    "memory-hard": (0.18080, 0.62482),
}


class Result(NamedTuple):
    """The win shares of one network on one task at each evaluation, averaged over its seeds.

    A finished agent has a single win share, and None in the fields that describe training.
    """

    task: str
    network: str
    shares: Estimate
    truncated: int | None
    steps: Array | None = None
    seeds: int | None = None
    learning_rate: float | None = None
    seconds: float | None = None
    shares_by_seed: Array | None = None

    @property
    def scores(self) -> Estimate:
        return Estimate(*map(self._as_scores, self.shares))

    @property
    def scores_by_seed(self) -> Array | None:
        return None if self.shares_by_seed is None else self._as_scores(self.shares_by_seed)

    def _as_scores(self, shares: Array) -> Array:
        zero, one = MARKS[self.task]
        return (shares - zero) / (one - zero)


def results_of(curves: Iterable[RunCurve], config: TrainConfig) -> list[Result]:
    """Return a result for each task and network, at the learning rate that ended best."""
    by_setting: dict[tuple[str, str], dict[float, list[RunCurve]]] = defaultdict(dict)
    for curve in curves:
        by_setting[curve.preset, curve.network].setdefault(curve.learning_rate, []).append(curve)
    return [
        max((_summed_up(runs, config) for runs in by_rate.values()), key=_last_share)
        for by_rate in by_setting.values()
    ]


def _last_share(result: Result) -> float:
    return float(result.shares.middle[-1])


def _summed_up(curves: list[RunCurve], config: TrainConfig) -> Result:
    first, runs = curves[0], [curve.rows for curve in curves]
    last_rows = [rows[-1] for rows in runs]
    shares = scores_of(runs, WIN_SHARE, config)
    return Result(
        first.preset,
        first.network,
        curve_of(shares, WIN_SHARE, config),
        truncated_in(last_rows, WIN_SHARE),
        steps_of(config),
        len(runs),
        first.learning_rate,
        median(row["seconds"] for row in last_rows),
        shares,
    )
