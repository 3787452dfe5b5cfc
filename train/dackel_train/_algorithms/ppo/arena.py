"""The running games that PPO trains on, and the snapshots that play as the opponent `past`."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from dackel_agents._core.table import Table
from dackel_agents._neural.compiled import Weights
from dackel_agents._neural.policy import Forward
from dackel_agents._roster.spec import Spec
from dackel_env import Batch
from dackel_env._base.arrays import Array
from dackel_env._shared import changed, spread

from ..._config.mix import PAST, SELF
from ..._config.sources import Sources
from ..._config.streams import DEALS, stream_seed
from ..._config.training import TrainConfig
from ..contract import Sections
from ..pairings import games_by_pairing


class ArenaStep(NamedTuple):
    rewards: Array  # games × seats
    ended: Array
    truncated: Array


class Movers(NamedTuple):
    """The games that move in the next step."""

    marked: Array
    """A boolean for each game, which is true if it moves."""
    learner: Array
    """The numbers of the games in which the learner moves."""
    past: Array
    """The numbers of the games in which the opponent `past` moves."""


class Arena:
    """The part of a run's games that one thread plays, with a table for each pairing.

    It numbers its games from 0. Every game has a slot for each seat of the run's largest game.
    Named opponents move by themselves, and outside self-play the learner has seat 0.
    """

    def __init__(self, config: TrainConfig, sources: Sources, games: slice) -> None:
        pairings = games_by_pairing(config)
        self.games, self.size = games, games.stop - games.start
        self.seats = max(options.num_players for options, _ in pairings)
        self.slots = slice(games.start * self.seats, games.stop * self.seats)
        ends = np.cumsum([0, *pairings.values()]).clip(games.start, games.stop)
        sizes = {
            key: size for key, size in zip(pairings, np.diff(ends).tolist(), strict=True) if size
        }
        threads = config.threads if self.size == config.ppo.games else 1
        self.tables: list[Table] = []
        for (options, opponent), size in sizes.items():
            agents: list[Any] = [None] * options.num_players
            if isinstance(opponent, Spec):
                agents[1:] = sources.seated(opponent, options.num_players, threads)
            options = changed(options, reward="win") if config.shaping else options
            self.tables.append(Table(Batch(size, options), agents))
        self._edges = np.cumsum([0, *sizes.values()])
        self._rows = [slice(*edges) for edges in itertools.pairwise(self._edges.tolist())]
        opponents = np.repeat([str(opponent) for _, opponent in sizes], [*sizes.values()])
        self._self_play, self._against_past = opponents == SELF, opponents == PAST
        # With several tables, waiting would change the share of the moves that each one gets.
        self._sides_wait = len(self.tables) == 1 and not self._self_play.any()
        # A resumed run rebuilds each running game from its seed and these moves.
        self.moves = np.zeros((self.size, 256), np.int8)
        self.move_count = np.zeros(self.size, np.int64)
        self._reset(spread(stream_seed(config.seed, DEALS), config.ppo.games)[games])

    def gather(self, field: str) -> Array:
        """Return one field of the current step, such as `seat`, for all of the arena's games."""
        parts = [getattr(table.batch.current, field) for table in self.tables]
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def by_table(self, games: Array) -> Iterator[tuple[Batch, Array, slice]]:
        """Split sorted game numbers by table.

        Yields a table's batch, the games' rows in that batch, and their slice of `games`.
        """
        cuts = itertools.pairwise(games.searchsorted(self._edges).tolist())
        for table, rows, (start, stop) in zip(self.tables, self._rows, cuts, strict=True):
            if start < stop:
                yield table.batch, games[start:stop] - rows.start, slice(start, stop)

    def movers(self) -> Movers:
        """Choose the games that move next.

        Against a single opponent, only the side that is to move in more games does, while the
        other waits. So the network and the opponent get fewer calls, with more rows in each.
        """
        learner, marked = self._self_play | (self.gather("seat") == 0), np.ones(self.size, bool)
        if self._sides_wait:
            marked = learner if 2 * np.count_nonzero(learner) >= self.size else ~learner
        past = self._against_past & ~learner
        return Movers(marked, (marked & learner).nonzero()[0], (marked & past).nonzero()[0])

    def step(self, actions: Array, marked: Array) -> ArenaStep:
        """Move in the marked games. `actions` must be 0 where a named opponent is to move."""
        rewards = np.zeros((self.size, self.seats))
        ended, truncated = np.empty(self.size, bool), np.empty(self.size, bool)
        for table, rows in zip(self.tables, self._rows, strict=True):
            if table.agents[1] is None:
                step = table.batch.step(actions[rows], where=marked[rows])
            else:
                actions[rows] += table.decide(marked[rows])
                step = table.step(actions[rows], marked[rows])
            rewards[rows, : len(table.agents)] = step.rewards
            ended[rows], truncated[rows] = step.terminated | step.truncated, step.truncated
        if self.move_count.max() == self.moves.shape[1]:
            self.moves = np.concatenate([self.moves, np.zeros_like(self.moves)], 1)
        self.moves[np.arange(self.size), self.move_count] = actions
        self.move_count = np.where(ended, 0, self.move_count + marked)
        return ArenaStep(rewards, ended, truncated)

    def restore(self, running: Mapping[str, Array]) -> None:
        """Rebuild this arena's games by replaying the moves that `running_games` stored."""
        self.moves = running["moves"][self.games].copy()
        self.move_count = running["move_count"][self.games]
        self._reset(running["seeds"][self.games].view(np.uint64))
        for table, rows in zip(self.tables, self._rows, strict=True):
            for move in range(self.move_count[rows].max()):
                behind = self.move_count[rows] > move
                table.decide(behind)  # Opponents with a memory see their games again.
                table.step(self.moves[rows, move], behind)

    def _reset(self, seeds: Array) -> None:
        for table, rows in zip(self.tables, self._rows, strict=True):
            table.reset(seeds=seeds[rows])


def running_games(arenas: list[Arena]) -> dict[str, Array]:
    """Describe the running games by seeds and moves, which stay valid if the engine changes."""
    count = np.concatenate([arena.move_count for arena in arenas])
    moves = np.zeros((len(count), count.max() + 1), np.int8)
    for arena in arenas:
        width = arena.move_count.max()
        is_played = np.arange(width) < arena.move_count[:, None]
        moves[arena.games, :width] = arena.moves[:, :width] * is_played
    seeds = np.concatenate([arena.gather("game_seed") for arena in arenas])
    return {"seeds": seeds.view(np.int64), "moves": moves, "move_count": count}


class PastSelves:
    """Numbered snapshots of the learner, and which of them each game is played against.

    All games that begin in one rollout get the same snapshot, so that few networks run at a time.
    """

    def __init__(
        self, config: TrainConfig, first: Weights, policy_of: Callable[[Weights], Forward]
    ) -> None:
        self.pool, self.by_game = {0: first}, np.zeros(config.ppo.games, np.int64)
        self._size, self._policy_of = config.past.size, policy_of
        self._policies: dict[int, Forward] = {}

    def add(self, weights: Weights) -> None:
        """Add a snapshot, and drop those that are too old and play in no running game."""
        self.pool[max(self.pool) + 1] = weights
        self.pool = {each: self.pool[each] for each in {*self._latest(), *self.by_game.tolist()}}

    def draw(self, rng: np.random.Generator) -> None:
        """Choose the snapshot for the games that begin from now on."""
        self._drawn = int(rng.choice(self._latest()))
        self._policies = {
            each: self._policies.get(each) or self._policy_of(self.pool[each])
            for each in {self._drawn, *self.by_game.tolist()}
        }

    def replace_in(self, arena: Arena, ended: Array) -> None:
        """Give the snapshot that `draw` chose to the games that follow the ended ones."""
        self.by_game[arena.games][ended] = self._drawn

    def to_move(self, arena: Arena, games: Array) -> Iterator[tuple[Forward, Array]]:
        """Group these games by their snapshot. Yields each snapshot's policy with its games."""
        numbers = self.by_game[arena.games][games]
        for number in np.unique(numbers).tolist():
            yield self._policies[number], games[numbers == number]

    def state(self) -> Sections:
        pool = {f"past{number}": weights for number, weights in self.pool.items()}
        return pool | {"opponents": {"past": self.by_game.copy()}}

    def restore(self, state: Sections) -> None:
        names = [name for name in state if name.startswith("past")] or ["past0"]
        self.pool = {int(name.removeprefix("past")): state[name] for name in names}
        # Resume files of versions 1 and 2 do not say which snapshot a game has.
        self.by_game[:] = state.get("opponents", {}).get("past", max(self.pool))
        self._policies = {}

    def _latest(self) -> list[int]:
        return sorted(self.pool)[-self._size :]
