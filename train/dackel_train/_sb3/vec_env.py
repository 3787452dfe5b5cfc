"""The single-seat vector environment, for stock stable-baselines3 trainers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from dackel_agents import SoloVectorEnv
from dackel_agents._jobs.extras import require_extra
from dackel_env._base.arrays import Array

require_extra("train", "SoloVecEnv")

from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices  # noqa: E402


class SoloVecEnv(VecEnv):
    """Takes the keywords of `dackel/DraufSolo-v0`."""

    def __init__(self, num_envs: int, **keywords: Any) -> None:
        self._env = SoloVectorEnv(num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **keywords)
        self._next_seed: int | None = None
        super().__init__(
            num_envs, self._env.single_observation_space, self._env.single_action_space
        )

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """One seed for all games. With SB3's `seed + index`, runs would share deals."""
        self._next_seed = seed
        return [seed] * self.num_envs

    def reset(self) -> Array:
        observation, _ = self._env.reset(seed=self._next_seed)
        self._next_seed = None
        return observation

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        observation, rewards, terminated, truncated, info = self._env.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for game in np.flatnonzero(terminated | truncated):
            infos[game]["terminal_observation"] = info["final_obs"][game]
            infos[game]["TimeLimit.truncated"] = bool(truncated[game])
        return observation, rewards.astype(np.float32), terminated | truncated, infos

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        """For methods that give one result per game, such as `action_masks`."""
        results = getattr(self._env, method_name)(*args, **keywords)
        return [results[game] for game in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self._env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """The games share their attributes."""
        setattr(self._env, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        self._env.close()
