"""The game as pure functions for JAX, with the conventions of Pgx. It needs the extra `jax`."""

# ruff: noqa: SLF001
# The private fields of `State` are private to this module.

import dataclasses
import functools
from typing import Any, NamedTuple, Self

import numpy as np

from ._base import checks
from ._base.errors import DackelError, IllegalActionError, brief
from ._base.terms import ACTIONS, NOBODY
from ._engine.game import GAME, offset_of
from ._engine.kernels import BEGIN, WAIT
from ._engine.view import VIEW
from ._observation import STATE_FIELDS
from ._options import Options, blank_game, options_from

try:
    import jax
    from jax import numpy as jnp
except ModuleNotFoundError as error:
    error.msg = 'dackel_env.jax needs the extra "jax": run pip install ".[jax]" in a clone'
    raise

from ._xla.call import call_engine, interface_version

__all__ = ["Env", "State"]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """One game, as a pytree of arrays. Under `vmap`, each field gains the batch's axes first."""

    current_player: jax.Array
    """int32: the seat to move. Once the game is over, it is the seat that moved last."""
    observation: jax.Array
    """int8, 330: the view of `current_player`. `features` and `view` read it, also under `jit`."""
    legal_action_mask: jax.Array
    """bool, 23: true for the legal actions, and for all actions once the game is over."""
    rewards: jax.Array
    """float32, one per seat: what the latest step paid."""
    terminated: jax.Array
    """bool: the game has ended with a winner, or with an illegal action."""
    truncated: jax.Array
    """bool: the game has ended at `max_rounds`."""
    game_seed: jax.Array
    """uint32, 2: the game's seed, high half first. `Env.init` takes it to deal the game again."""
    _step_count: jax.Array
    _game: jax.Array

    def replace(self, **changes: Any) -> Self:
        """Return a copy of this state in which the given fields have new values."""
        return dataclasses.replace(self, **changes)


class Env:
    """Functions that start, step and observe one game. They work under `jit`, `scan` and `vmap`.

    Args:
        options: The game's options.
        autoreset: Whether the step that ends a game also starts the next. Its `rewards`,
            `terminated` and `truncated` are then the old game's, and the rest is the new game's.
        **keywords: Keywords of `Options`, which override `options`.

    Example:
        >>> import jax
        >>> env = Env(num_players=2)
        >>> states = jax.vmap(env.init)(jax.random.split(jax.random.key(7), 64))
        >>> states = jax.vmap(env.step)(states, states.legal_action_mask.argmax(axis=1))
        >>> states.observation.shape, states.rewards.shape
        ((64, 330), (64, 2))
    """

    num_actions = ACTIONS
    observation_shape = (VIEW.itemsize,)

    def __init__(
        self, options: Options | None = None, *, autoreset: bool = False, **keywords: Any
    ) -> None:
        self.options = options_from(options, keywords)
        self.num_players = self.options.num_players
        self.autoreset = checks.boolean("autoreset", autoreset)
        self._rules = _Rules(blank_game(self.options).tobytes(), self.num_players)
        interface_version()  # An unknown JAX is refused here, before any program is built on it.

    def init(self, key: Any) -> State:
        """Start a game.

        Args:
            key: One JAX key, or a state's `game_seed`. The key's two numbers are the game's seed,
                so `jax.random.key(7)` deals the same game as `env.reset(seed=7)` in PettingZoo.
        """
        state: State = _init(self._rules, _seed_of(key))
        return state

    def step(self, state: State, action: Any, key: Any = None) -> State:
        """Return the state after the current player's action. The given state stays valid.

        Args:
            state: One game. If it is over, it comes back unchanged with rewards of zero.
            action: An integer. An illegal one ends the game: its seat gets -1, and the other
                seats share +1.
            key: It is ignored, because the game's seed fixes all of its random numbers.
        """
        self._require_one_game(state)
        action = _one_integer("action", action, IllegalActionError)
        following: State = _step(self._rules, self.autoreset, state, action)
        return following

    def observe(self, state: State, seat: Any) -> jax.Array:
        """Return one seat's view of the game, 330 int8 values, whoever is to move.

        Args:
            state: One game.
            seat: An integer below `num_players`. A traced value outside that range gives zeros.
        """
        self._require_one_game(state)
        if isinstance(seat, int | np.integer):
            checks.integer("seat", seat, 0, self.num_players - 1)
        observation: jax.Array = _observe(self._rules, state, _one_integer("seat", seat))
        return observation

    def table(self, state: State) -> jax.Array:
        """Return the whole table for a central critic: the int8 values that `Batch.state` gives."""
        self._require_one_game(state)
        # With slices rather than one gather, XLA copies only the fields that a program reads.
        fields = [state._game[offset_of(name) :][: GAME[name].itemsize] for name in STATE_FIELDS]
        return jnp.concatenate(fields)

    def _require_one_game(self, state: State) -> None:
        """Check shapes while tracing. The engine relies on them to stay within its arrays."""
        if not isinstance(state, State):
            raise DackelError(f"expected a State from Env.init, not {type(state).__name__}")
        game, seats = state._game, state.rewards.shape[-1]
        if game.ndim > 1:
            raise DackelError(f"expected one game, not {game.shape[:-1]} games; use jax.vmap")
        if game.shape != (GAME.itemsize,) or game.dtype != np.int8:
            raise DackelError(f"the state's game has become {game.dtype} of shape {game.shape}")
        if seats != self.num_players:
            raise DackelError(f"the state has {seats} seats, but this Env has {self.num_players}")


class _Rules(NamedTuple):
    """The options in a hashable form, so that equal environments share their compiled programs."""

    blank: bytes
    seats: int


def _seed_of(key: Any) -> jax.Array:
    try:
        numbers = jax.random.key_data(key)
    except TypeError as error:
        raise DackelError(f"init takes a key such as jax.random.key(0): {error}") from None
    if numbers.ndim != 1:
        raise DackelError(f"expected one key, not {numbers.shape[:-1]} keys; use jax.vmap")
    # JAX's other generators have longer keys.
    return numbers if len(numbers) == 2 else jax.random.bits(key, (2,), np.uint32)


def _one_integer(name: str, value: Any, error: type[DackelError] = DackelError) -> jax.Array:
    try:
        number = jnp.asarray(value)
    except (TypeError, ValueError):
        raise error(f"the {name} must be one integer, not {brief(value)}") from None
    if number.shape or not jnp.issubdtype(number.dtype, np.integer):
        raise error(f"the {name} must be one integer, not {number.dtype} of shape {number.shape}")
    return number


def _below_or_limit(number: jax.Array, limit: int) -> jax.Array:
    """Return the number as int32 if it is from 0 to below `limit`, and otherwise `limit`."""
    return jnp.where((number >= 0) & (number < limit), number, limit).astype(np.int32)


def _call(
    rules: _Rules,
    game: jax.Array,
    order: Any,
    seed: Any = (0, 0),
    autoreset: bool = False,
    observer: Any = NOBODY,
) -> State:
    request = (
        jnp.asarray(seed, np.uint32),
        jnp.asarray(order, np.int32),
        jnp.asarray(autoreset),
        jnp.asarray(observer, np.int32),
    )
    blank = np.frombuffer(rules.blank, np.int8).copy()
    fields = call_engine(blank, rules.seats, game, request)._asdict()
    return State(_game=fields.pop("game"), _step_count=jnp.int32(0), **fields)


@functools.partial(jax.jit, static_argnums=0)
def _init(rules: _Rules, seed: jax.Array) -> State:
    return _call(rules, jnp.zeros(GAME.itemsize, np.int8), BEGIN, seed)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _step(rules: _Rules, autoreset: bool, state: State, action: jax.Array) -> State:
    order = _below_or_limit(action, ACTIONS)
    if autoreset:
        after = _call(rules, state._game, order, autoreset=True)
        is_new = after.terminated | after.truncated
        return after.replace(_step_count=jnp.where(is_new, 0, state._step_count + 1))
    # As in Pgx, the flags say whether a game is over, so a wrapper may end it by setting one.
    was_over = state.terminated | state.truncated
    after = _call(rules, state._game, jnp.where(was_over, WAIT, order))
    return after.replace(
        terminated=jnp.where(was_over, state.terminated, after.terminated),
        truncated=jnp.where(was_over, state.truncated, after.truncated),
        _step_count=state._step_count + ~was_over,
    )


@functools.partial(jax.jit, static_argnums=0)
def _observe(rules: _Rules, state: State, seat: jax.Array) -> jax.Array:
    return _call(rules, state._game, WAIT, observer=_below_or_limit(seat, rules.seats)).observation
