"""`Batch`, which plays many games at once and is the fastest way to run the game."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ._base import checks as _checks
from ._base.arrays import Array
from ._base.errors import DackelError, brief
from ._base.terms import ACTIONS, NOBODY
from ._deal import Deal, load_next_roll, read_deal, stack_piles
from ._engine import kernels
from ._engine.game import GAME, records_of
from ._engine.view import VIEW
from ._history import LazyHistory, MoveLog, as_seen
from ._jit.sharing import ENDED, STEPS_BEGUN, new_shares
from ._jit.threads import together
from ._observation import state_of, view
from ._options import Options, blank_game, options_from
from ._sampling import sample_games

MAX_GAMES = 2**22
MAX_THREADS = 256


@dataclass(frozen=True, eq=False)
class Step:
    """The result of a batch's step or reset, with one row per game. Its arrays never change.

    Without `autoreset`, a finished game is *at rest*: it has no seat to move until it is reset.
    """

    observation: Array
    """int8, games × 330: the view of the seat to move; zero for a game at rest."""
    action_mask: Array
    """bool, games × 23: true for the legal actions."""
    seat: Array
    """int64: the seat to move, or -1 for a game at rest."""
    uniform: Array
    """float64 in [0, 1): a random number for the agent's choice, fixed by seed and position."""
    rewards: Array
    """float64, games × seats: what this step paid."""
    terminated: Array
    """bool: this step ended the game with a winner."""
    truncated: Array
    """bool: this step ended the game at `max_rounds`."""
    game_seed: Array
    """uint64: the seed of the game that `observation` belongs to."""
    _ended_rows: Array = field(repr=False)
    _ended_games: Array = field(repr=False)

    @functools.cached_property
    def final_observation(self) -> Array:
        """int8, games × seats × 330: each seat's last view of the games that this step ended."""
        final = np.zeros((*self.rewards.shape, VIEW.itemsize), np.int8)
        for seat in range(final.shape[1]):
            final[self._ended_rows, seat] = _observe(self._ended_games, seat)
        return final


class Batch:
    """Many games with the same options, each of which takes one decision per step.

    Separate batches may run on separate threads, but only one thread may use a batch at a time.

    Args:
        num_games: The number of games, up to 4,194,304.
        autoreset: Whether a finished game restarts within the step that ends it, or rests.
        threads: The number of threads that share each step. It never changes a result.
        options: The game's options.
        **keywords: Keywords of `Options`, which override `options`.

    Example:
        >>> batch = Batch(64, num_players=2)
        >>> step = batch.reset(seed=7)
        >>> step = batch.step(step.action_mask.argmax(axis=1))
        >>> step.observation.shape, step.rewards.shape
        ((64, 330), (64, 2))
    """

    def __init__(
        self,
        num_games: int,
        options: Options | None = None,
        *,
        autoreset: bool = True,
        threads: int = 1,
        **keywords: Any,
    ) -> None:
        self.num_games = _checks.integer("the number of games", num_games, 1, MAX_GAMES)
        self.options = options_from(options, keywords)
        self.autoreset = _checks.boolean("autoreset", autoreset)
        self._blank = blank_game(self.options)
        self._games = np.zeros((self.num_games, GAME.itemsize), np.int8)
        self._legal = np.zeros(self.num_games, np.int32)
        self._everywhere = np.ones(self.num_games, bool)
        self._threads = _checks.integer("threads", threads, 1, MAX_THREADS)
        self._shares = new_shares(self.num_games, self._threads)
        self._deal: Deal | None = None
        self._log = MoveLog.empty(self.num_games)
        self._current: Step | None = None
        # This holds the step that is under way, so that it can be completed after an interrupt.
        self._unfinished: Callable[[], Step] | None = None

    def __len__(self) -> int:
        return self.num_games

    @property
    def current(self) -> Step:
        """The latest `Step`. One that Ctrl-C interrupted is either completed or not taken."""
        return _checks.after_reset(self._latest())

    def reset(
        self, seed: int | None = None, *, seeds: Any = None, deal: Any = None, where: Any = None
    ) -> Step:
        """Start new games, and return their first `Step`.

        Args:
            seed: One seed, from which each game gets an unrelated seed of its own. With no seed,
                the first reset is random, and later ones derive each seed from the one before.
            seeds: One seed for each game, in place of `seed`.
            deal: A mapping that fixes the `start` player, `piles`, `specials` or `rolls` of these
                games. The games that follow them are random again.
            where: A boolean for each game. Only the marked games restart.
        """
        if seed is not None and seeds is not None:
            raise DackelError("give seed or seeds, not both")
        has_begun = self._latest() is not None
        if where is not None and (deal is not None or not has_begun):
            raise DackelError("the first reset, and one with a deal, must restart every game")
        deal = None if deal is None else read_deal(deal, self.options)
        marked = self._marked(where).copy()
        go_on = seed is None and seeds is None and has_begun
        if seeds is not None:
            seeds = _checks.seed_array(seeds, self.num_games)
        elif go_on:
            seeds = records_of(self._games)["seed"].copy()
        else:
            seeds = spread(_checks.seed_or_fresh(seed), self.num_games)
        self._unfinished = functools.partial(self._restart, marked, seeds, go_on, deal)
        return self._unfinished()

    def step(self, actions: Any, *, where: Any = None) -> Step:
        """Play one action in each game, and return the next `Step`.

        Args:
            actions: An integer for each game. Those of finished games are ignored. If any other is
                illegal, `IllegalActionError` is raised and no game moves.
            where: A boolean for each game. Only the marked games move.
        """
        current = self.current
        actions = _checks.action_array(actions, self.num_games)
        moving = self._marked(where)
        if not self.autoreset and not self._legal.any():
            raise DackelError("every game is over; call reset()")
        orders = np.empty(self.num_games, np.int8)
        row = kernels.first_illegal(actions, self._legal, moving, orders)
        if row != NOBODY:
            mask = self._legal[row] >> np.arange(ACTIONS) & 1
            who = f"seat {current.seat[row]} of game {row}"
            raise _checks.illegal_action(int(actions[row]), mask, who)
        if self._deal:
            load_next_roll(self._games, self._deal)
        return self._carry_out(orders)

    def observe(self, seat: int) -> Array:
        """Return one seat's view of every game, as int8, games × 330, whoever is to move."""
        seat = _checks.integer("seat", seat, 0, self.options.num_players - 1)
        _checks.after_reset(self._latest())
        return _observe(self._games, seat)

    def state(self) -> Array:
        """Return each game's whole table as a row of int8, for critics. `view` names its fields."""
        _checks.after_reset(self._latest())
        return state_of(self._games)

    def copy(self) -> Self:
        """Return an independent batch that continues exactly as this one would."""
        self._latest()
        return copy.deepcopy(self)

    def take(self, rows: Any) -> Self:
        """Return a new batch of some of these games, which continue exactly as they would here.

        Args:
            rows: The games' numbers, in any order. They may repeat.

        Example:
            >>> batch = Batch(4)
            >>> step = batch.reset(seed=7)
            >>> twins = batch.take([2, 2, 0])
            >>> twins.current.seat.tolist() == step.seat[[2, 2, 0]].tolist()
            True
        """
        step, rows = self.current, _row_numbers(rows, self.num_games)
        batch = type(self)(len(rows), self.options, autoreset=self.autoreset, threads=self._threads)
        batch._games, batch._legal = self._games[rows], self._legal[rows]
        batch._deal, batch._log = self._deal, self._log.take(rows)
        place_of = np.full(self.num_games, NOBODY)
        place_of[step._ended_rows] = np.arange(len(step._ended_rows))
        ended = np.flatnonzero(place_of[rows] != NOBODY)
        arrays = kernels.StepArrays(
            *(getattr(step, name)[rows] for name in kernels.StepArrays._fields)
        )
        batch._current = Step(*arrays, ended, step._ended_games[place_of[rows[ended]]])
        return batch

    @classmethod
    def sample(
        cls,
        observation: Array,
        n: int,
        seed: Any = None,
        *,
        autoreset: bool = False,
        options: Options | None = None,
        **keywords: Any,
    ) -> Self:
        """Return a batch of `n` games that fit an observation, with all that is hidden drawn anew.

        The observer becomes seat 0, and rounds count from 0. The dice come from their exact
        posterior under the memory model. Hands, piles, special cards and other seats' recall are
        drawn to fit the observation, without regard to what the moves so far suggest.

        Args:
            observation: int8, 330 values or rows × 330. Each row gets `n` consecutive games.
            n: The number of games for each observation.
            seed: One seed, or one for each row.
            autoreset: Whether a finished game restarts.
            options: The game's options. `num_players`, `memory`, `goal`, `max_look` and `glimpse`
                are read from the observation. Give any others that are not the defaults.
            **keywords: Keywords of `Options`, which override `options`.

        Example:
            >>> seen = Batch(1).reset(seed=7).observation[0]
            >>> worlds = Batch.sample(seen, 100, seed=1)
            >>> bool((worlds.observe(0) == seen).all())
            True
        """
        n = _checks.integer("n", n, 1, MAX_GAMES)
        rows = len(observation) if np.ndim(observation) == 2 else 1
        _checks.integer("the number of games", rows * n, 1, MAX_GAMES)
        if np.iterable(seed):
            seeds = spread(_checks.seed_array(seed, rows), n)
        else:
            seeds = spread(_checks.seed_or_fresh(seed), rows * n)
        given = {} if options is None else options_from(options, {}).model_dump(exclude_unset=True)
        resolved, games = sample_games(observation, seeds, given | keywords)
        return cls(rows * n, resolved, autoreset=autoreset)._adopt(games)

    def _adopt(self, games: Array, order: int = kernels.WAIT) -> Self:
        self._games = games
        self._carry_out(np.full(self.num_games, order, np.int8))
        return self

    def _marked(self, where: Any) -> Array:
        return self._everywhere if where is None else _checks.row_mask(where, self.num_games)

    def _latest(self) -> Step | None:
        return self._unfinished() if self._unfinished else self._current

    def _restart(self, marked: Array, seeds: Array, go_on: bool, deal: Deal | None) -> Step:
        kernels.set_up(self._games, np.flatnonzero(marked), self._blank, seeds.copy(), go_on)
        if marked.all():
            self._deal = deal
        if deal:
            stack_piles(self._games, deal)
        return self._carry_out(np.where(marked, kernels.BEGIN, kernels.WAIT).astype(np.int8))

    def _carry_out(self, orders: Array) -> Step:
        count = self.num_games
        arrays = kernels.StepArrays(
            observation=np.empty((count, VIEW.itemsize), np.int8),
            action_mask=np.empty((count, ACTIONS), bool),
            seat=np.empty(count, np.int64),
            uniform=np.empty(count),
            rewards=np.empty((count, self.options.num_players)),
            terminated=np.empty(count, bool),
            truncated=np.empty(count, bool),
            game_seed=np.empty(count, np.uint64),
        )
        room = kernels.Ended(np.empty(count, np.int64), np.empty_like(self._games))
        self._log = log = self._log.with_room()
        self._unfinished = functools.partial(
            self._step, log.length, orders, self._shares.copy(), arrays, room
        )
        return self._unfinished()

    def _step(
        self,
        number: int,
        orders: Array,
        shares: Array,
        arrays: kernels.StepArrays,
        room: kernels.Ended,
    ) -> Step:
        """Run the kernel. `shares` tracks the games still to step, so a retry repeats none."""
        state = self._games, orders, self._legal, self._blank, self.autoreset
        outputs = arrays, room, self._log.row_for(number)
        together(self._threads, kernels.step_games, shares, STEPS_BEGUN, *state, *outputs)
        ended = shares.item(-1, ENDED)
        rows = room.rows[:ended].copy()
        self._log.length = number + 1
        self._current = Step(*arrays, rows, room.games[:ended].copy())
        self._unfinished = None
        return self._current


def games_in(batch: Batch) -> Array:
    """Return a batch's games as rows of bytes, without a copy. Callers must not change them."""
    batch._latest()
    return batch._games


def batch_of(games: Array, options: Options, begin: bool = False) -> Batch:
    """Return a batch that takes over these rows of bytes. With `begin`, each starts a round."""
    order = kernels.BEGIN if begin else kernels.WAIT
    return Batch(len(games), options, autoreset=False)._adopt(games, order)


def history_of(batch: Batch, rows: Array) -> LazyHistory:
    """Return the lazy move histories of the seats to move in these games, as they are now."""
    return functools.partial(_history, batch.current, batch._log, batch._log.length, rows)


def _history(step: Step, log: MoveLog, length: int, rows: Array, places: Array) -> Array:
    rows = rows[places]
    return as_seen(log.moves(rows, length), step.seat[rows], view(step.observation[rows]))


def _row_numbers(rows: Any, count: int) -> Array:
    try:
        numbers = np.asarray(rows)
    except ValueError:
        numbers = np.empty(0)
    if numbers.ndim != 1 or not len(numbers) or numbers.dtype.kind not in "iu":
        raise DackelError(f"rows must be a list of one or more games' numbers, not {brief(rows)}")
    for number in (numbers.min(), numbers.max()):
        _checks.integer("a row", number, 0, count - 1)
    return numbers.astype(np.int64)


def final_states(step: Step) -> tuple[Array, Array]:
    """Return the rows of the games that a step ended, in any order, and their final states."""
    return step._ended_rows, state_of(step._ended_games)


def spread(seed: int | Array, count: int) -> Array:
    """Derive `count` unrelated seeds from one seed, or from each seed of an array in turn."""
    seeds = np.array(seed, np.uint64, ndmin=1)
    many = np.empty((len(seeds), count), np.uint64)
    kernels.spread_seed(seeds, many)
    return many.ravel()


def _observe(games: Array, seat: int) -> Array:
    observations = np.empty((len(games), VIEW.itemsize), np.int8)
    kernels.observe_games(games, np.full(len(games), seat), observations)
    return observations
