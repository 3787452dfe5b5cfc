"""From win shares to scores: 0 without a memory, and 1 on the open twin."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from dackel_env._base.arrays import Array
from dackel_env._shared import MEMORY_TASKS, OPEN

from ..._config.training import TrainConfig
from ..sweep.measures import WIN_SHARE, curve_of, steps_of, truncated_in
from ..sweep.statistics import Estimate
from .results import Curve

_WITHOUT_MEMORY = "mlp"


class Result(NamedTuple):
    """One network on one preset, at one learning rate, over the seeds."""

    network: str
    preset: str
    learning_rate: float
    seeds: int
    seconds: float
    truncated: int | None
    steps: Array
    shares: Estimate

    @property
    def share(self) -> float:
        return float(self.shares.middle[-1])


class Task(NamedTuple):
    name: str
    zero: Result
    one: Result
    results: list[Result]

    def scores(self, result: Result) -> Estimate:
        """Along its curve. The interval takes the two marks as exact."""
        gap = self.one.share - self.zero.share
        return Estimate(*((each - self.zero.share) / gap for each in result.shares))


def tasks_of(curves: Iterable[Curve], config: TrainConfig) -> list[Task]:
    """Each network has the learning rate at which it ended best on that task."""
    by_setting = defaultdict(list)
    for curve in curves:
        by_setting[curve.network, curve.preset, curve.learning_rate].append(curve)
    best: dict[tuple[str, str], Result] = {}
    for result in (_summed_up(runs, config) for runs in by_setting.values()):
        key = result.network, result.preset
        if key not in best or result.share > best[key].share:
            best[key] = result
    return [
        Task(
            name,
            best[_WITHOUT_MEMORY, name],
            best[_WITHOUT_MEMORY, name + OPEN],
            [each for each in best.values() if each.preset == name],
        )
        for name in MEMORY_TASKS
    ]


def _summed_up(curves: list[Curve], config: TrainConfig) -> Result:
    first, runs = curves[0], [curve.rows for curve in curves]
    last_rows = [rows[-1] for rows in runs]
    return Result(
        first.network,
        first.preset,
        first.learning_rate,
        seeds=len(runs),
        seconds=median(row["seconds"] for row in last_rows),
        truncated=truncated_in(last_rows, WIN_SHARE),
        steps=steps_of(config),
        shares=curve_of(runs, WIN_SHARE, config),
    )
