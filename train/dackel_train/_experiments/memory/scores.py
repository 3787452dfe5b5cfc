"""Turns win shares into scores: 0 is the best play without a memory, and 1 with a perfect one."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from dackel_env._base.arrays import Array

from ..._config.training import TrainConfig
from ..sweep.measures import WIN_SHARE, scores_of, steps_of, truncated_in
from ..sweep.statistics import Estimate, mean
from .protocols import MARKS, Protocol
from .results import RunCurve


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

    @property
    def area(self) -> Estimate | None:
        """The area under the curve of the score, with the run's length as 1."""
        if self.shares_by_seed is None:
            return None
        between_evaluations = (self.shares_by_seed[:, :-1] + self.shares_by_seed[:, 1:]) / 2
        areas = between_evaluations.mean(axis=1, keepdims=True)
        return Estimate(*map(self._as_scores, mean(areas)))

    def _as_scores(self, shares: Array) -> Array:
        zero, one = MARKS[self.task]
        return np.asarray((shares - zero) / (one - zero))


def best_rates(protocol: Protocol, curves: Iterable[RunCurve]) -> dict[tuple[str, str], float]:
    """For each task and network, return the learning rate whose tuning runs ended best."""
    ends: dict[tuple[str, str], dict[float, list[float]]] = defaultdict(dict)
    for curve in curves:
        if protocol.tuning_seed in (None, curve.seed):
            by_rate = ends[curve.task, curve.network]
            by_rate.setdefault(curve.learning_rate, []).append(curve.rows[-1][WIN_SHARE])
    return {
        key: max(by_rate, key=lambda rate: fmean(by_rate[rate])) for key, by_rate in ends.items()
    }


def results_of(protocol: Protocol, curves: list[RunCurve]) -> list[Result]:
    """Return a result for each task and network, from the scored seeds at its best rate."""
    rates, runs = best_rates(protocol, curves), defaultdict(list)
    for curve in curves:
        key = curve.task, curve.network
        if curve.seed in protocol.seeds and curve.learning_rate == rates.get(key):
            runs[key].append(curve)
    configs = {task: protocol.config(task) for task in protocol.tasks}
    return [_summed_up(each, configs[task]) for (task, _), each in runs.items()]


def _summed_up(curves: list[RunCurve], config: TrainConfig) -> Result:
    first, runs = curves[0], [curve.rows for curve in curves]
    last_rows = [rows[-1] for rows in runs]
    shares = scores_of(runs, WIN_SHARE, config)
    return Result(
        first.task,
        first.network,
        mean(shares, config.evaluation.games),
        truncated_in(last_rows, WIN_SHARE),
        steps_of(config),
        len(runs),
        first.learning_rate,
        median(row["seconds"] for row in last_rows),
        shares,
    )
