"""The single-seat vector environment, for stock stable-baselines3 trainers."""

import warnings
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from dackel_agents import SoloVectorEnv
from dackel_agents._output.extras import require_extra
from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.checks import seed_or_fresh
from dackel_env._shared import spread

require_extra("train", "SoloVecEnv")

from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices  # noqa: E402


class SoloVecEnv(VecEnv):
    """Many games against fixed opponents, as a `VecEnv` of stable-baselines3.

    It wraps `dackel_agents.SoloVectorEnv`, and behaves as `DummyVecEnv` does, apart from `seed`.
    Observations are float32, games × 330.

    Args:
        num_envs: The number of games.
        **keywords: Those of `dackel_agents.SoloVectorEnv`, except `autoreset_mode`.

    Example:
        >>> SoloVecEnv(8, opponents="racer").reset().shape
        (8, 330)
    """

    def __init__(self, num_envs: int, **keywords: Any) -> None:
        self._env = SoloVectorEnv(num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **keywords)
        self._next_seeds: list[int] | None = None
        self._next_options: dict[str, Any] | None = None
        super().__init__(
            num_envs, self._env.single_observation_space, self._env.single_action_space
        )
        self.metadata = {key: self._env.metadata[key] for key in ("render_modes", "render_fps")}

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset, and return each game's seed.

        The seeds are unrelated. With SB3's usual seed + index, runs with nearby seeds would share
        their deals.
        """
        seeds: list[int] = spread(seed_or_fresh(seed), self.num_envs).tolist()
        self._next_seeds = seeds.copy()
        return seeds

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """Set options for the next reset, such as a `deal`. All games must get the same."""
        if isinstance(options, list):
            if len(options) != self.num_envs or any(each != options[0] for each in options):
                raise DackelError(f"the {self.num_envs} games share one set of reset options")
            options = options[0]
        self._next_options = deepcopy(options)

    def reset(self) -> Array:
        """Start new games, and return their features, games × 330."""
        observation, info = self._env.reset(seed=self._next_seeds, options=self._next_options)
        self._next_seeds = self._next_options = None
        self.reset_infos = [{"action_mask": mask} for mask in info["action_mask"]]
        return observation

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        observation, rewards, terminated, truncated, info = self._env.step(self._actions)
        infos = [
            {"action_mask": mask, "illegal_action": False, "TimeLimit.truncated": False}
            for mask in info["action_mask"]
        ]
        for game in np.flatnonzero(terminated | truncated):
            self.reset_infos[game] = {"action_mask": info["action_mask"][game]}
            infos[game] = {
                "action_mask": info["final_info"]["action_mask"][game],
                "illegal_action": bool(info["final_info"]["illegal_action"][game]),
                "TimeLimit.truncated": not terminated[game],
                "terminal_observation": info["final_obs"][game],
            }
        return observation, rewards.astype(np.float32), terminated | truncated, infos

    def get_images(self) -> Sequence[Array | None]:
        if self.render_mode != "rgb_array":
            warnings.warn('for images, set render_mode="rgb_array"', stacklevel=2)
            return [None] * self.num_envs
        return list(self._env.render())

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        """Call a method that gives one result per game, which is `action_masks` or `render`."""
        return self._pick(self._env.call(method_name, *args, **keywords), indices)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        # Gymnasium's `get_attr` calls a method, but SB3 expects the method itself.
        if callable(method := getattr(self._env, attr_name, None)):
            return self._pick([method] * self.num_envs, indices)
        return self._pick(self._env.get_attr(attr_name), indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        values = self.get_attr(attr_name) if self.has_attr(attr_name) else [None] * self.num_envs
        for game in self._get_indices(indices):
            values[game] = value
        self._env.set_attr(attr_name, values)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        self._env.close()

    def _pick(self, values: Sequence[Any], indices: VecEnvIndices) -> list[Any]:
        return [values[game] for game in self._get_indices(indices)]
