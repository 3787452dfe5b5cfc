"""Many games at once: the tuned path."""

import copy
import functools
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from . import _checks
from ._deal import Deal, load_next_roll, read_deal, stack_piles
from ._engine import kernels
from ._engine.compiler import Array
from ._engine.game import GAME
from ._engine.terms import ACTIONS, NOBODY
from ._engine.view import VIEW
from ._errors import DackelError
from ._observation import state_of
from ._options import Options, blank_game
from ._sampling import sample_games

MAX_GAMES = 2**22
MAX_THREADS = 256


@dataclass(frozen=True, eq=False)
class Step:
    """What a batch shows, with one row per game. Its arrays are never written again."""

    observation: Array
    """int8, games × 330: the view of the seat to move; zero for a game at rest."""
    action_mask: Array
    """bool, games × 23: true for the legal actions."""
    seat: Array
    """int64: the seat to move, or -1 for a game at rest."""
    uniform: Array
    """float64 in [0, 1): a number for the agent that decides, fixed by seed and position."""
    rewards: Array
    """float64, games × seats: what this step paid."""
    terminated: Array
    """bool: this step ended the game with a winner."""
    truncated: Array
    """bool: this step ended the game at `max_rounds`."""
    game_seed: Array
    """uint64: the seed of the game that `observation` belongs to."""
    _ended_games: Array = field(repr=False)

    @functools.cached_property
    def final_observation(self) -> Array:
        """int8, games × seats × 330: each seat's last view of the games that this step ended."""
        final = np.zeros((*self.rewards.shape, VIEW.itemsize), np.int8)
        for seat in range(final.shape[1]):
            final[self.terminated | self.truncated, seat] = _observe(self._ended_games, seat)
        return final


class Batch:
    """Games with the same options, which each take one decision per step.

    With `autoreset`, a finished game restarts within the step that ends it; without, it rests.
    `threads` splits each step and never changes a result.
    """

    def __init__(
        self, num_games: int, *, autoreset: bool = True, threads: int = 1, **options: Any
    ) -> None:
        if not isinstance(autoreset, bool | np.bool_):
            raise DackelError(f"autoreset must be True or False, not {autoreset!r}")
        self.num_games = _checks.integer("the number of games", num_games, 1, MAX_GAMES)
        self.options = Options(**options)
        self.autoreset = bool(autoreset)
        self._blank = blank_game(self.options)
        self._games = np.zeros((self.num_games, GAME.itemsize), np.int8)
        self._legal = np.zeros(self.num_games, np.int64)
        self._everywhere = np.ones(self.num_games, bool)
        threads = _checks.integer("threads", threads, 1, MAX_THREADS)
        self._slices = np.array_split(np.arange(self.num_games), threads)
        self._seeds = np.zeros(self.num_games, np.uint64)
        self._deal: Deal | None = None
        self._current: Step | None = None

    def __len__(self) -> int:
        return self.num_games

    @property
    def current(self) -> Step:
        """The latest step."""
        if self._current is None:
            raise DackelError("call reset() first")
        return self._current

    def reset(
        self, seed: int | None = None, *, seeds: Any = None, deal: Any = None, where: Any = None
    ) -> Step:
        """Start new games from one seed, from `seeds`, or else further down the stream.

        A `deal` fixes chance in each of these games, but not in those that follow them. `where`
        marks the games to restart, and leaves the others as they are.
        """
        if seed is not None and seeds is not None:
            raise DackelError("give seed or seeds, not both")
        if where is not None and (deal is not None or self._current is None):
            raise DackelError("the first reset, and one with a deal, must restart every game")
        deal = None if deal is None else read_deal(deal, self.options)
        rows = np.flatnonzero(self._marked(where))
        go_on = seed is None and seeds is None and self._current is not None
        if seeds is not None:
            self._seeds[rows] = _checks.seed_array(seeds, self.num_games)[rows]
        elif not go_on:
            self._seeds[rows] = spread(_checks.seed_or_fresh(seed), self.num_games)[rows]
        kernels.set_up(self._games, rows, self._blank, self._seeds, go_on)
        if where is None:
            self._deal = deal
        if deal:
            stack_piles(self._games, deal)
        return self._carry_out(np.where(self._marked(where), kernels.BEGIN, kernels.WAIT))

    def step(self, actions: Any, *, where: Any = None) -> Step:
        """Take one action in every game, or in those that `where` marks.

        The actions of the other games, and of games at rest, are ignored.
        """
        current = self.current
        actions = _checks.action_array(actions, self.num_games)
        moving = self._marked(where)
        if not self.autoreset and not self._legal.any():
            raise DackelError("every game is over; call reset()")
        orders = np.empty_like(actions)
        row = kernels.first_illegal(actions, self._legal, moving, orders)
        if row != NOBODY:
            mask = self._legal[row] >> np.arange(ACTIONS) & 1
            who = f"seat {current.seat[row]} of game {row}"
            raise _checks.illegal_action(int(actions[row]), mask, who)
        if self._deal:
            load_next_roll(self._games, self._deal)
        return self._carry_out(orders)

    def observe(self, seat: int) -> Array:
        """One seat's view of every game, whoever is to move."""
        seat = _checks.integer("seat", seat, 0, self.options.num_players - 1)
        return _observe(self._begun_games(), seat)

    def state(self) -> Array:
        """The whole table of every game, for central critics. `view` names its fields."""
        return state_of(self._begun_games())

    def copy(self) -> Self:
        """A batch that goes on exactly as this one would, independently."""
        return copy.deepcopy(self)

    @classmethod
    def sample(
        cls,
        observation: Array,
        n: int,
        seed: Any = None,
        *,
        autoreset: bool = False,
        **options: Any,
    ) -> Self:
        """Build `n` games from one seat's view alone, with everything hidden drawn afresh.

        The observer becomes seat 0. Options that an observation holds are read from it. For a
        matrix of observations, each row gets `n` games in a row, and `seed` may be one per row.
        """
        n = _checks.integer("n", n, 1, MAX_GAMES)
        rows = len(observation) if np.ndim(observation) == 2 else 1
        _checks.integer("the number of games", rows * n, 1, MAX_GAMES)
        if np.iterable(seed):
            seeds = spread(_checks.seed_array(seed, rows), n)
        else:
            seeds = spread(_checks.seed_or_fresh(seed), rows * n)
        resolved, games = sample_games(observation, seeds, options)
        batch = cls(rows * n, autoreset=autoreset, **resolved.model_dump())
        batch._games, batch._seeds = games, seeds
        batch._carry_out(np.full(batch.num_games, kernels.WAIT))
        return batch

    def _marked(self, where: Any) -> Array:
        return self._everywhere if where is None else _checks.row_mask(where, self.num_games)

    def _begun_games(self) -> Array:
        if self._current is None:
            raise DackelError("call reset() first")
        return self._games

    def _carry_out(self, orders: Array) -> Step:
        count = self.num_games
        observation = np.empty((count, VIEW.itemsize), np.int8)
        mask = np.empty((count, ACTIONS), bool)
        seat, uniform = np.empty(count, np.int64), np.empty(count)
        rewards, outcomes = np.zeros((count, self.options.num_players)), np.zeros(count, np.int8)
        arrays = (
            self._games,
            orders,
            self._legal,
            observation,
            mask,
            seat,
            uniform,
            rewards,
            outcomes,
        )

        helpers = [
            _pool(os.getpid(), len(self._slices) - 1).submit(kernels.step_games, rows, *arrays)
            for rows in self._slices[1:]
        ]
        kernels.step_games(self._slices[0], *arrays)
        for helper in helpers:
            helper.result()

        ended = (outcomes != kernels.GOES_ON).nonzero()[0]
        ended_games = self._games[ended]
        if self.autoreset and len(ended):
            kernels.set_up(self._games, ended, self._blank, self._seeds, True)
            orders[ended] = kernels.BEGIN
            kernels.step_games(ended, *arrays)
        won, truncated = outcomes == kernels.WON, outcomes == kernels.TRUNCATED
        self._current = Step(
            observation,
            mask,
            seat,
            uniform,
            rewards,
            won,
            truncated,
            self._seeds.copy(),
            ended_games,
        )
        return self._current


def spread(seed: int | Array, count: int) -> Array:
    """`count` seeds in a row from one seed, or from each of an array."""
    seeds = np.array(seed, np.uint64, ndmin=1)
    many = np.empty((len(seeds), count), np.uint64)
    kernels.spread_seed(seeds, many)
    return many.ravel()


def _observe(games: Array, seat: int) -> Array:
    observations = np.empty((len(games), VIEW.itemsize), np.int8)
    kernels.observe_games(games, np.full(len(games), seat), observations)
    return observations


@functools.cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One per process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(threads, "dackel")
