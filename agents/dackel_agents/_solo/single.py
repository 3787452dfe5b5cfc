"""One seat against agents, as a Gymnasium environment."""

from typing import Any

import gymnasium
from gymnasium.vector import AutoresetMode

from dackel_env._base.arrays import Array
from dackel_env._render import RENDER_METADATA

from .vector import SoloVectorEnv


class SoloEnv(gymnasium.Env[Array, Any]):
    """One game with the learner in seat 0. It observes `dackel_env.features`.

    Args:
        render_mode: `"ansi"`, `"human"`, `"rgb_array"` or None.
        **keywords: `opponents` and `on_illegal`, as `SoloVectorEnv` takes them, and the keywords
            of `dackel_env.Options`.

    Example:
        >>> game = gymnasium.make("dackel/DraufSolo-v0", opponents="racer")
        >>> observation, info = game.reset(seed=7)
        >>> observation.shape, info["action_mask"].shape
        ((330,), (23,))
    """

    metadata = RENDER_METADATA

    def __init__(self, render_mode: str | None = None, **keywords: Any) -> None:
        self._vector = SoloVectorEnv(
            1, render_mode=render_mode, autoreset_mode=AutoresetMode.DISABLED, **keywords
        )
        # Gymnasium 1.2 writes into the metadata of an environment that it puts in a vector.
        self.metadata = dict(RENDER_METADATA)
        self.options, self.render_mode = self._vector.options, render_mode
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start the game of a seed, or else the next of the stream. `options` may hold a `deal`."""
        observation, info = self._vector.reset(seed=seed, options=options)
        super().reset(seed=None if seed is None else int(seed))
        return observation[0], {"action_mask": info["action_mask"][0]}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Take an action, and let the opponents move until the learner is due."""
        observation, reward, terminated, truncated, info = self._vector.step([action])  # type: ignore[arg-type]
        info = {
            "action_mask": info["action_mask"][0],
            "illegal_action": bool(info["illegal_action"][0]),
        }
        return observation[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), info

    def action_masks(self) -> Array:
        """Return 23 booleans, which are true for the legal actions."""
        mask: Array = self._vector.action_masks()[0]
        return mask

    def render(self) -> Any:
        """Show the game as the learner's seat sees it."""
        return self._vector.render()[0]

    def __repr__(self) -> str:
        return f"<SoloEnv for {self.options.num_players} players>"

    def _repr_png_(self) -> bytes | None:
        return self._vector._repr_png_()
