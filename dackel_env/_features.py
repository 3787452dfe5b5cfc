"""A wrapper that gives the AEC environment's observations as floats, for networks."""

from typing import Any, cast

from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import BaseWrapper

from ._aec import DraufEnv, Observation, with_mask
from ._observation import features, features_space


class FeaturesWrapper(BaseWrapper[str, Observation, Any]):
    """Replaces each observation by its float32 `features`, and keeps the action mask.

    Args:
        env: The environment, which may be wrapped already.

    Example:
        >>> scaled = FeaturesWrapper(env())
        >>> scaled.reset(seed=7)
        >>> scaled.last()[0]["observation"].dtype
        dtype('float32')
    """

    def __init__(self, env: AECEnv[str, Observation, Any]) -> None:
        super().__init__(env)
        self.observation_spaces = {
            name: with_mask(features_space()) for name in env.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def observe(self, agent: str) -> Observation:
        seen = self.env.observe(agent)
        assert seen is not None
        return {**seen, "observation": features(seen["observation"])}

    def render(self, agent: str | None = None) -> Any:
        """Render the whole table, or only what the given agent can see of it."""
        # PettingZoo's wrappers accept no `agent`, so that call goes straight to the inner game.
        return self.env.render() if agent is None else self._game().render(agent)

    def __repr__(self) -> str:
        return f"FeaturesWrapper({self.env!r})"

    def _repr_png_(self) -> bytes | None:
        return self._game()._repr_png_()

    def _game(self) -> DraufEnv:
        return cast(DraufEnv, self.unwrapped)
