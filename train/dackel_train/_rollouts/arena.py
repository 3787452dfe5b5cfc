"""The games that a run trains on: one table per pairing of options and opponent."""

from typing import NamedTuple

import numpy as np

from dackel_agents._shared import Table
from dackel_agents._specs.spec import load
from dackel_env import Batch
from dackel_env._base.arrays import Array
from dackel_env._base.terms import MAX_SEATS
from dackel_env._shared import spread

from .._config.training import PAST, SELF, TrainConfig, tables_of


class ArenaStep(NamedTuple):
    rewards: Array  # games × 5
    ended: Array
    truncated: Array


class Arena:
    """Named opponents move by themselves. Unless it is self-play, the learner has seat 0."""

    def __init__(self, config: TrainConfig, seed: int) -> None:
        pairings = tables_of(config)
        sizes = _apportion(config.ppo.games, np.array(list(pairings.values())))
        self.tables: list[Table] = []
        for (options, opponent), size in zip(pairings, sizes, strict=True):
            others = range(1, options.num_players)
            agents = [None, *(None if opponent in (SELF, PAST) else load(opponent) for _ in others)]
            self.tables.append(Table(Batch(size, **options.model_dump()), agents))
        ends = np.cumsum(sizes)
        self._rows = [slice(end - size, end) for end, size in zip(ends, sizes, strict=True)]
        opponents = np.repeat([opponent for _, opponent in pairings], sizes)
        self._self_play, self._against_past = opponents == SELF, opponents == PAST
        self.size = config.ppo.games
        # The moves of each running game, from which a resumed run rebuilds it.
        self._moves = np.zeros((self.size, 256), np.int8)
        self._move_count = np.zeros(self.size, np.int64)
        self._reset(spread(seed, self.size))

    def gather(self, field: str) -> Array:
        """One field of the tables' current steps."""
        return np.concatenate([getattr(table.batch.current, field) for table in self.tables])

    def states(self) -> Array:
        return np.concatenate([table.batch.state() for table in self.tables])

    def movers(self, seats: Array) -> tuple[Array, Array]:
        """The games in which the learner is to move, and those in which its past self is."""
        learner = self._self_play | (seats == 0)
        return np.flatnonzero(learner), np.flatnonzero(self._against_past & ~learner)

    def step(self, actions: Array) -> ArenaStep:
        """`actions` must be 0 where a named opponent is to move."""
        rewards = np.zeros((self.size, MAX_SEATS))
        ended, truncated = np.empty(self.size, bool), np.empty(self.size, bool)
        for table, rows in zip(self.tables, self._rows, strict=True):
            if any(agent is not None for agent in table.agents):
                actions[rows] += table.decide()
            step = table.step(actions[rows])
            rewards[rows, : len(table.agents)] = step.rewards
            ended[rows], truncated[rows] = step.terminated | step.truncated, step.truncated
        if self._move_count.max() == self._moves.shape[1]:
            self._moves = np.concatenate([self._moves, np.zeros_like(self._moves)], 1)
        self._moves[np.arange(self.size), self._move_count] = actions
        self._move_count = np.where(ended, 0, self._move_count + 1)
        return ArenaStep(rewards, ended, truncated)

    def final_observations(self, games: Array, seats: Array) -> Array:
        """The last views of these seats, in games that the latest step ended. Games ascend."""
        views = []
        for table, rows in zip(self.tables, self._rows, strict=True):
            here = (games >= rows.start) & (games < rows.stop)
            if here.any():
                final = table.batch.current.final_observation
                views.append(final[games[here] - rows.start, seats[here]])
        return np.concatenate(views)

    def snapshot(self) -> dict[str, Array]:
        """Seeds and moves, which outlast any change to the engine's own record."""
        played = np.arange(self._moves.shape[1]) < self._move_count[:, None]
        return {
            "seeds": self.gather("game_seed").view(np.int64),
            "moves": (self._moves * played)[:, : self._move_count.max() + 1],
            "move_count": self._move_count,
        }

    def restore(self, snapshot: dict[str, Array]) -> None:
        self._moves, self._move_count = snapshot["moves"], snapshot["move_count"]
        self._reset(snapshot["seeds"].view(np.uint64))
        for table, rows in zip(self.tables, self._rows, strict=True):
            for move in range(self._move_count[rows].max()):
                behind = self._move_count[rows] > move
                table.decide(behind)  # Opponents with a memory see their games again.
                table.step(self._moves[rows, move], behind)

    def _reset(self, seeds: Array) -> None:
        for table, rows in zip(self.tables, self._rows, strict=True):
            table.reset(seeds=seeds[rows])


def _apportion(total: int, weights: Array) -> list[int]:
    """Whole shares by weight that add up to the total, each at least 1."""
    edges = np.round(np.cumsum(weights) / weights.sum() * (total - len(weights)))
    shares: list[int] = (np.diff(edges, prepend=0).astype(int) + 1).tolist()
    return shares
