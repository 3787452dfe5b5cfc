"""Joins several vector environments into one, so that SB3 can train on a mix of games."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from dackel_env._base.arrays import Array


class JoinedVecEnv(VecEnv):
    """A `VecEnv` with the games of all its parts. `games_ended` counts those that have ended."""

    def __init__(self, parts: Sequence[VecEnv]) -> None:
        self.parts, self.games_ended = parts, 0
        self._ends = np.cumsum([part.num_envs for part in parts])
        super().__init__(int(self._ends[-1]), parts[0].observation_space, parts[0].action_space)

    def reset(self) -> Array:
        return np.concatenate([np.asarray(part.reset()) for part in self.parts])

    def step_async(self, actions: Array) -> None:
        for part, own in zip(self.parts, np.split(actions, self._ends[:-1]), strict=True):
            part.step_async(own)

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        *arrays, infos = zip(*(part.step_wait() for part in self.parts), strict=True)
        observations, rewards, ended = map(np.concatenate, arrays)
        self.games_ended += int(ended.sum())
        return observations, rewards, ended, [info for each in infos for info in each]

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        results = [part.env_method(method_name, *args, **keywords) for part in self.parts]
        return self._pick(results, indices)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._pick([part.get_attr(attr_name) for part in self.parts], indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        games = [[(part, game) for game in range(part.num_envs)] for part in self.parts]
        for part, game in self._pick(games, indices):
            part.set_attr(attr_name, value, game)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return self._pick([part.env_is_wrapped(wrapper_class) for part in self.parts], indices)

    def close(self) -> None:
        for part in self.parts:
            part.close()

    def _pick(self, by_part: list[list[Any]], indices: VecEnvIndices) -> list[Any]:
        values = [value for each in by_part for value in each]
        return [values[game] for game in self._get_indices(indices)]
