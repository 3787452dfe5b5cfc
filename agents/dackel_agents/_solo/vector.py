"""One seat against agents, as a Gymnasium environment and as a vector of them."""

import copy
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dackel_env import Batch, DackelError, features
from dackel_env._base.arrays import Array
from dackel_env._base.checks import action_array, illegal_action, reset_options
from dackel_env._base.errors import suggest
from dackel_env._base.terms import ACTIONS
from dackel_env._render import RENDER_METADATA, check_render_mode, render, scene_of
from dackel_env._shared import features_space, games_in, settlement_in

from .._specs.spec import load
from .._table import Table
from .._turns import Agent

_ON_ILLEGAL = ("lose", "raise")


class SoloVectorEnv(VectorEnv[Array, Array, Array]):
    """The learner is seat 0 of every game.

    By Gymnasium's default, the step after a game's end ignores its action and restarts it.
    """

    def __init__(
        self,
        num_envs: int,
        opponents: Any = "trusting",
        on_illegal: str = "lose",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        if on_illegal not in _ON_ILLEGAL:
            raise DackelError(f"on_illegal {on_illegal!r}: {suggest(on_illegal, _ON_ILLEGAL)}")
        batch = Batch(num_envs, autoreset=False, **options)
        self._table = Table(batch, [None, *_seat(opponents, batch.options.num_players - 1)])
        self._on_illegal, self._autoreset = on_illegal, AutoresetMode(autoreset_mode)
        self.options, self.num_envs = batch.options, batch.num_games
        self.render_mode = check_render_mode(render_mode)
        self.metadata = RENDER_METADATA | {"autoreset_mode": self._autoreset}
        self.single_observation_space = features_space()
        self.single_action_space = spaces.Discrete(ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._over = np.zeros(num_envs, bool)
        self._paid = np.zeros(num_envs)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """`seed` is one for all games or one for each. `options` may hold a `deal`."""
        given = reset_options(options)
        how = {"seeds" if np.iterable(seed) else "seed": seed}
        self._table.reset(**how, deal=given.get("deal"), where=given.get("reset_mask"))
        restarted = given.get("reset_mask", slice(None))
        self._over[restarted], self._paid[restarted] = False, 0
        self._let_others_move()
        return self._show()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        actions, mask = action_array(actions, self.num_envs), self.action_masks()
        if self._autoreset == AutoresetMode.DISABLED and self._over.any():
            raise DackelError("the game is over; call reset()")
        playing, known = ~self._over, (actions >= 0) & (actions < ACTIONS)
        illegal = playing & ~(known & mask[np.arange(self.num_envs), actions % ACTIONS])
        refused = illegal if self._on_illegal == "raise" else illegal & ~known
        if refused.any():
            row = int(refused.argmax())
            raise illegal_action(int(actions[row]), mask[row], f"the learner in game {row}")

        rewards, terminated, truncated = np.zeros(self.num_envs), illegal, np.zeros_like(illegal)
        moving = playing & ~illegal
        while moving.any():
            step = self._table.step(actions, moving)
            rewards += step.rewards[:, 0]
            terminated, truncated = terminated | step.terminated, truncated | step.truncated
            moving = step.seat > 0
            actions = self._table.decide()
        # A forfeit pays, in all, what any lost game does.
        rewards[illegal] = -1 / (self.options.num_players - 1) - self._paid[illegal]
        self._paid += rewards

        info: dict[str, Any] = {"illegal_action": illegal, "_illegal_action": playing}
        restart, self._over = self._over, terminated | truncated
        if self._autoreset == AutoresetMode.SAME_STEP and self._over.any():
            restart, self._over = self._over, np.zeros_like(restart)
            info |= {"final_obs": features(self._table.batch.observe(0)), "_final_obs": restart}
            info |= {"final_info": {}, "_final_info": restart}
        if restart.any():
            self._table.reset(where=restart)
            self._paid[restart] = 0
            self._let_others_move()
        observation, masks = self._show()
        return observation, rewards, terminated, truncated, info | masks

    def action_masks(self) -> Array:
        """Games × 23. A game that is over allows everything, since its action is ignored."""
        mask: Array = self._table.batch.current.action_mask | self._over[:, None]
        return mask

    def render(self) -> tuple[Any, ...]:
        """The learner's view of each game."""
        batch = self._table.batch
        return tuple(
            render(self.render_mode, scene_of(seen, 0, settlement_in(game)))
            for seen, game in zip(batch.observe(0), games_in(batch), strict=True)
        )

    def _let_others_move(self) -> None:
        """No round can end before the learner's first decision, so nothing is paid here."""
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


class SoloEnv(gymnasium.Env[Array, Any]):
    """The learner is seat 0. An illegal action loses the game, unless `on_illegal="raise"`."""

    metadata = RENDER_METADATA

    def __init__(self, render_mode: str | None = None, **keywords: Any) -> None:
        self._vector = SoloVectorEnv(
            1, render_mode=render_mode, autoreset_mode=AutoresetMode.DISABLED, **keywords
        )
        self.options, self.render_mode = self._vector.options, render_mode
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        observation, info = self._vector.reset(seed=seed, options=options)
        super().reset(seed=None if seed is None else int(seed))
        return observation[0], {"action_mask": info["action_mask"][0]}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self._vector.step([action])  # type: ignore[arg-type]
        info = {
            "action_mask": info["action_mask"][0],
            "illegal_action": bool(info["illegal_action"][0]),
        }
        return observation[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), info

    def action_masks(self) -> Array:
        mask: Array = self._vector.action_masks()[0]
        return mask

    def render(self) -> Any:
        return self._vector.render()[0]


def _seat(opponents: Any, count: int) -> list[Agent]:
    """Specs and classes give each seat its own instance."""
    given = list(opponents) if isinstance(opponents, list | tuple) else [opponents] * count
    if len(given) != count:
        raise DackelError(f"{len(given)} opponents for {count} other seats")
    agents = [
        each() if isinstance(each, type) else each if hasattr(each, "act") else load(each)
        for each in given
    ]
    return [
        copy.deepcopy(a) if any(a is b for b in agents[:at]) else a for at, a in enumerate(agents)
    ]
