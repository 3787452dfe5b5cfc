"""One seat against agents, in many games at once, as a Gymnasium vector."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dackel_env import Batch, DackelError, Options, features
from dackel_env._base.arrays import Array
from dackel_env._base.checks import action_array, illegal_action, integer, reset_options, seed_array
from dackel_env._base.errors import suggest
from dackel_env._base.settings import is_list
from dackel_env._base.terms import ACTIONS
from dackel_env._render import (
    RENDER_METADATA,
    Scene,
    as_notebook_picture,
    check_render_mode,
    common_knowledge,
    render,
    scene_of,
)
from dackel_env._shared import features_space, games_in, options_from

from .._core.table import Table
from .._roster.build import seat_agents
from .opponents import Opponents

_ON_ILLEGAL = ("lose", "raise")
_METHODS_BY_GAME = ("action_masks", "render")
_NO_LIMIT = 2**63 - 1


class SoloVectorEnv(VectorEnv[Array, Array, Array]):
    """Many games on one `Batch`, with the learner in seat 0 of each.

    It behaves as Gymnasium's `SyncVectorEnv` over `SoloEnv`, apart from seeds (see `reset`).

    Args:
        num_envs: The number of games.
        opponents: An agent, or what `load` takes, for all other seats, or a list with one for each.
            Options that are not set are those which the opponents' networks were trained with.
        on_illegal: `"lose"` ends the game as a loss. `"raise"` raises `IllegalActionError`.
        render_mode: `"ansi"`, `"human"`, `"rgb_array"` or None.
        autoreset_mode: By default, the step after a game's end ignores its action and restarts it.
        max_episode_steps: Truncates a game after this many of the learner's decisions.
        options: The game's options.
        **keywords: Those of `Options`, which win over `options`.

    Example:
        >>> games = gymnasium.make_vec("dackel/DraufSolo-v0", 8, opponents="racer")
        >>> games.reset(seed=7)[0].shape
        (8, 330)
    """

    def __init__(
        self,
        num_envs: int,
        opponents: Any = "trusting",
        on_illegal: str = "lose",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        options: Options | None = None,
        **keywords: Any,
    ) -> None:
        if on_illegal not in _ON_ILLEGAL:
            raise DackelError(f"on_illegal {on_illegal!r}: {suggest(on_illegal, _ON_ILLEGAL)}")
        limit = _NO_LIMIT if max_episode_steps is None else max_episode_steps
        self._max_steps = integer("max_episode_steps", limit, 1, _NO_LIMIT)
        options, agents = seat_agents(options_from(options, keywords), opponents)
        batch = Batch(num_envs, options, autoreset=False)
        self._table = Table(batch, Opponents(agents))
        self._on_illegal, self.autoreset_mode = on_illegal, AutoresetMode(autoreset_mode)
        self.options, self.num_envs = batch.options, batch.num_games
        self.render_mode = check_render_mode(render_mode)
        self.metadata = RENDER_METADATA | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = features_space()
        self.single_action_space = spaces.Discrete(ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._over = np.zeros(num_envs, bool)
        self._steps = np.zeros(num_envs, np.int64)
        self._paid = np.zeros(num_envs)
        self._attributes: dict[str, tuple[Any, ...]] = {}

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """Start new games, and return their features (games × 330) and an info with the masks.

        Args:
            seed: A list with a seed or None for each game, or one integer. An integer gives each
                game an unrelated seed, and not seed + index, so that runs share no deals.
            options: May hold either a `deal` for all games or Gymnasium's `reset_mask`.
        """
        given = reset_options(options)
        where, deal = given.get("reset_mask"), given.get("deal")
        if np.iterable(seed):
            seeds = seed_array(self._filled_in(list(seed)), self.num_envs).tolist()
            self._restart(where, seeds=seeds, deal=deal)
            self.np_random = np.random.default_rng(seeds)
        else:
            self._restart(where, seed=seed, deal=deal)
            super().reset(seed=None if seed is None else int(seed))
        observation, info = self._show()
        return observation, info if where is None else info | {"_action_mask": np.array(where)}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Take one action in each game, and let the opponents move until the learner is due."""
        actions, playing = action_array(actions, self.num_envs), ~self._waiting()
        if self.autoreset_mode == AutoresetMode.DISABLED and not playing.all():
            raise DackelError("the game is over; call reset()")
        illegal = self._illegal(actions, playing)
        rewards, terminated, truncated = self._play(actions, playing & ~illegal)
        # An illegal action brings the game's total reward to that of any lost game.
        rewards[illegal] = -1 / (self.options.num_players - 1) - self._paid[illegal]
        terminated |= illegal
        self._over = terminated | truncated
        self._paid += rewards
        self._steps += playing
        truncated |= playing & (self._steps >= self._max_steps)

        info: dict[str, Any] = {"illegal_action": illegal, "_illegal_action": playing}
        restart = ~playing
        if self.autoreset_mode == AutoresetMode.SAME_STEP and (restart := self._waiting()).any():
            final = info | {"action_mask": self.action_masks().view(np.int8)}
            final |= {"_action_mask": restart, "_illegal_action": restart}
            info |= {"final_obs": features(self._table.batch.observe(0)), "_final_obs": restart}
            info |= {"final_info": final, "_final_info": restart, "_illegal_action": ~restart}
        if restart.any():
            self._restart(restart)
        observation, masks = self._show()
        return observation, rewards, terminated, truncated, info | masks

    def action_masks(self) -> Array:
        """Return the legal actions as games × 23. A finished game allows, and ignores, any."""
        mask: Array = self._table.batch.current.action_mask | self._over[:, None]
        return mask

    def render(self) -> tuple[Any, ...]:
        """Show each game as the learner's seat sees it."""
        return tuple(render(self.render_mode, scene) for scene in self._scenes())

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Return for each game an attribute, or the result of `action_masks` or `render`."""
        if name in self._attributes:
            return self._attributes[name]
        value = getattr(self, f"single_{name}" if hasattr(self, f"single_{name}") else name)
        if name in _METHODS_BY_GAME:
            return tuple(value(*args, **kwargs))
        if callable(value):
            raise DackelError(f"the games share one {name}(), so call it on the vector itself")
        return (value,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return the value of an attribute for each game."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute to one value, or to a list with one for each game."""
        values = tuple(values) if is_list(values) else (values,) * self.num_envs
        if len(values) != self.num_envs:
            raise DackelError(f"{len(values)} values of {name} for {self.num_envs} games")
        if not hasattr(self, name):
            self._attributes[name] = values
        elif all(value is values[0] or value == values[0] for value in values):
            setattr(self, name, values[0])
        else:
            raise DackelError(f"the games share one {name}")

    def _waiting(self) -> Array:
        """Mark the games that need a reset, since they are over or at `max_episode_steps`."""
        return self._over | (self._steps >= self._max_steps)

    def _illegal(self, actions: Array, playing: Array) -> Array:
        mask, known = self.action_masks(), (actions >= 0) & (actions < ACTIONS)
        illegal: Array = playing & ~(known & mask[np.arange(self.num_envs), actions % ACTIONS])
        refused = illegal if self._on_illegal == "raise" else illegal & ~known
        if refused.any():
            row = int(refused.argmax())
            raise illegal_action(int(actions[row]), mask[row], f"the learner in game {row}")
        return illegal

    def _play(self, actions: Array, moving: Array) -> tuple[Array, Array, Array]:
        rewards = np.zeros(self.num_envs)
        terminated, truncated = np.zeros_like(moving), np.zeros_like(moving)
        while moving.any():
            step = self._table.step(actions, moving)
            rewards += step.rewards[:, 0]
            terminated |= step.terminated
            truncated |= step.truncated
            moving = step.seat > 0
            actions = self._table.decide()
        return rewards, terminated, truncated

    def _filled_in(self, seeds: list[Any]) -> list[Any]:
        """Replace each None in `seeds` by the next seed in that game's sequence of seeds."""
        if len(seeds) != self.num_envs or all(seed is not None for seed in seeds):
            return seeds
        upcoming = self._table.batch.copy().reset().game_seed
        return [upcoming[game] if seed is None else seed for game, seed in enumerate(seeds)]

    def _restart(self, where: Array | None, **how: Any) -> None:
        self._table.reset(where=where, **how)
        games = slice(None) if where is None else where
        self._over[games], self._steps[games], self._paid[games] = False, 0, 0
        # No round can end before the learner's first decision, so nothing is paid here.
        while (waiting := self._table.batch.current.seat > 0).any():
            self._table.step(self._table.decide(), waiting)

    def _show(self) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        info = {
            "action_mask": self.action_masks().view(np.int8),
            "_action_mask": np.ones_like(self._over),
        }
        return features(self._table.batch.observe(0)), info

    def _repr_png_(self) -> bytes | None:
        """Draw the first game when a notebook displays this environment."""
        return as_notebook_picture(lambda: next(self._scenes()))

    def _scenes(self) -> Iterator[Scene]:
        batch = self._table.batch
        for seen, game in zip(batch.observe(0), games_in(batch), strict=True):
            yield scene_of(seen, 0, common_knowledge(game, self.options))
