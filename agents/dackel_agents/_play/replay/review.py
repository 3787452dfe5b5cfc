"""A judge's view of a game, by the steps of its replay."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from dackel_env._render import move_name

from ..._search.hindsight import JudgedGame
from .beliefs import rounded_probabilities
from .frames import Frame

_MISTAKES_LISTED = 3
_NEGLIGIBLE = 0.005


class Verdict(NamedTuple):
    """A move beside the best one. All figures are win shares."""

    step: int
    round: int
    seat: int
    played: str
    best: str
    value: float
    cost: float
    error: float

    @property
    def is_mistake(self) -> bool:
        """Whether its cost stands out from the noise."""
        return self.cost > max(2 * self.error, _NEGLIGIBLE)


def verdicts_along(frames: Sequence[Frame], judged: JudgedGame) -> dict[int, Verdict]:
    """By the step at which the move is due. A move without a choice has none."""
    verdicts = {}
    for step, frame in enumerate(frames):
        move, action = frame.moves, frame.next_action
        if action is None or frame.is_next_random:
            continue
        if math.isnan(value := judged.values[move, action]):
            continue
        best = int(judged.best[move])
        figures = (value, judged.cost[move], judged.error[move])
        verdicts[step] = Verdict(
            *(step, frame.round, int(judged.seats[move]), move_name(action), move_name(best)),
            *(round(float(figure), 4) for figure in figures),
        )
    return verdicts


def review_for_page(frames: Sequence[Frame], judged: JudgedGame) -> dict[str, Any]:
    verdicts = verdicts_along(frames, judged)
    mistakes = [verdict for verdict in verdicts.values() if verdict.is_mistake]
    mistakes.sort(key=lambda verdict: -verdict.cost)
    return {
        "chances": rounded_probabilities(judged.chances[[frame.moves for frame in frames]]),
        "settlements": [step for step, frame in enumerate(frames) if frame.is_settlement],
        "verdicts": {step: verdict._asdict() for step, verdict in verdicts.items()},
        "mistakes": [
            [each.step for each in mistakes if each.seat == seat][:_MISTAKES_LISTED]
            for seat in range(judged.chances.shape[1])
        ],
    }
