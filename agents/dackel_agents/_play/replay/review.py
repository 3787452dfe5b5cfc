"""Assigns a judge's verdicts on the moves of a game to the steps of its replay."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from dackel_env._render import move_name

from ..._search.hindsight import JudgedGame
from .beliefs import rounded_probabilities
from .frames import Frame

_MISTAKES_LISTED = 3
_NORMAL_95 = 1.96


class Verdict(NamedTuple):
    """A move beside the best one. `value`, `cost` and its standard `error` are win shares."""

    round: int
    seat: int
    moment: str
    played: str
    best: str
    value: float
    cost: float
    error: float
    is_mistake: bool
    reason: str

    @property
    def words(self) -> str:
        """The verdict in sentences. A cost is given only if it stands out from the noise."""
        worth = f"By what the seat could know, it wins {self.value:.1%} of games"
        if not self.is_mistake:
            return f"{worth}, and has no clear loss."
        return f"{worth}, but {self._cost_in_words}"

    @property
    def list_entry(self) -> str:
        """Describe this mistake: when it was made, what it cost, and why it was worse."""
        return f'In {self.moment}: "{self.played}" was played, but {self._cost_in_words}'

    @property
    def _cost_in_words(self) -> str:
        cost, noise = 100 * self.cost, 100 * _NORMAL_95 * self.error
        gain = f"{cost:.1f} ± {noise:.1f} more games in 100"
        return f'"{self.best}" would have won {gain}. {self.reason}'


def verdicts_along(frames: Sequence[Frame], judged: JudgedGame) -> dict[int, Verdict]:
    """Return each verdict by the step at which its move is due.

    A forced move has none, and neither has a random one that replaced a model's reply.
    """
    verdicts = {}
    for step, frame in enumerate(frames):
        move, action = frame.moves, frame.next_action
        if action is None or frame.is_next_random or math.isnan(judged.values[move, action]):
            continue
        verdicts[step] = Verdict(
            round=frame.round,
            seat=int(judged.seats[move]),
            moment=judged.moments[move],
            played=move_name(action),
            best=move_name(int(judged.best[move])),
            value=float(judged.values[move, action]),
            cost=float(judged.cost[move]),
            error=float(judged.error[move]),
            is_mistake=bool(judged.is_mistake[move]),
            reason=judged.reasons[move],
        )
    return verdicts


def review_for_page(frames: Sequence[Frame], judged: JudgedGame) -> dict[str, Any]:
    """Return the data for a page's chart and verdicts, and the steps of each seat's mistakes."""
    verdicts = verdicts_along(frames, judged)
    mistakes = [step for step in verdicts if verdicts[step].is_mistake]
    mistakes.sort(key=lambda step: -verdicts[step].cost)
    return {
        "chances": rounded_probabilities(judged.chances[[frame.moves for frame in frames]]),
        "settlements": [step for step, frame in enumerate(frames) if frame.is_settlement],
        "verdicts": {
            step: each._asdict() | {"words": each.words, "entry": each.list_entry}
            for step, each in verdicts.items()
        },
        "mistakes": [
            [step for step in mistakes if verdicts[step].seat == seat][:_MISTAKES_LISTED]
            for seat in range(judged.chances.shape[1])
        ],
    }
