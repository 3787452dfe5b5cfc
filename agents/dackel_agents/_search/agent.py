"""Improves on a base agent by playing each candidate move out in sampled games."""

from collections.abc import Callable

import numpy as np

from dackel_env import Batch, Options, view
from dackel_env._base.arrays import Array
from dackel_env._base.checks import integer
from dackel_env._base.settings import whole_number
from dackel_env._base.terms import ACTIONS, LAYING

from .._core.table import Table
from .._core.turns import Agent, Turns
from .._scripted.base import Tally
from .._scripted.yardsticks import Racer

# Standard errors by which a move must beat the base agent's before it replaces it.
CAUTION = 1.0
# The lead in cards that multiplies the odds of winning by e, per root of the cards to go.
SPREAD = 0.8
# What a special card is worth, in cards.
SPECIAL = 0.5
_GAMES_AT_ONCE = 16384


class Search:
    """Rolls every legal move out to the end of the round, with the base agent in all seats.

    `budget` is the number of rollouts per decision, shared evenly among the legal moves. All
    moves meet the same sampled games, so luck cancels in their differences. The looks are left
    to the base agent.
    """

    def __init__(self, base: Callable[[], Agent] = Racer, budget: int = 256) -> None:
        self._budget = integer("budget", whole_number(budget), 2, 2**16)
        self._new_base, self._base = base, base()
        self._players: list[Agent] = []
        self._tally = Tally()
        self.has_memory: bool | None = getattr(self._base, "has_memory", None)

    def misfits(self, options: Options) -> list[str]:
        """Those of a network that is its base."""
        return list(getattr(self._base, "misfits", lambda _: ())(options))

    def act(self, turns: Turns) -> Array:
        actions = np.array(self._base.act(turns))
        observation = self._tally.observation(turns)
        choices = turns.action_mask.sum(-1)
        worth_a_search = (turns.view["phase"] >= LAYING) & (choices > 1)
        for count in np.unique(choices[worth_a_search]).tolist():
            alike = np.flatnonzero(worth_a_search & (choices == count))
            samples = max(self._budget // count, 2)
            parts = -(-len(alike) * count * samples // _GAMES_AT_ONCE)
            for rows in np.array_split(alike, min(parts, len(alike))):
                moves = np.nonzero(turns.action_mask[rows])[1].reshape(-1, count)
                values = self._roll_out(turns, observation, rows, moves, samples)
                actions[rows] = _improve(actions[rows], moves, values)
        return actions

    def _roll_out(
        self, turns: Turns, observation: Array, rows: Array, moves: Array, samples: int
    ) -> Array:
        """My chance to win after the round: rows × moves × samples."""
        kept = {"looks", "specials", "animals", "hand_size", "dice", "dice_faces"}
        options = turns.options.model_dump(include=kept) if turns.options else {}
        seeds = (turns.uniform[rows] * 2**53).astype(np.uint64)
        # A sampled game counts its rounds from 0, so a limit of 1 ends it with this round.
        start = Batch.sample(observation[rows], samples, seeds, max_rounds=1, **options)
        seats = start.options.num_players
        self._players += [self._new_base() for _ in range(seats - len(self._players))]
        values = []
        for move in moves.T:
            table = Table(start.copy(), self._players[:seats])
            table.step(np.repeat(move, samples))
            for _ in table.play_out():
                pass
            values.append(_chance_to_win(table.batch.observe(0), seats).reshape(-1, samples))
        return np.stack(values, 1)


def _chance_to_win(observation: Array, seats: int) -> Array:
    seen = view(observation)
    to_go = seen["cards_left"][:, :seats] - seen["goal"][:, None].astype(float)
    fewest = to_go.min(-1, keepdims=True)
    lead = fewest - to_go + SPECIAL * seen["special_count"][:, :seats]
    odds = np.where(fewest <= 0, to_go == fewest, np.exp(lead / (SPREAD * np.sqrt(fewest.clip(1)))))
    chance: Array = odds[:, 0] / odds.sum(-1)
    return chance


def _improve(base: Array, moves: Array, values: Array) -> Array:
    rows = np.arange(len(base))
    gains = values - values[rows, (moves == base[:, None] % ACTIONS).argmax(-1)][:, None]
    sure_gain = gains.mean(-1) - CAUTION * gains.std(-1, ddof=1) / np.sqrt(gains.shape[-1])
    return np.where(sure_gain.max(-1) > 0, moves[rows, sure_gain.argmax(-1)], base)
