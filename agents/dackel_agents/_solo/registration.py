"""Registers the game and its memory tasks with Gymnasium."""

import gymnasium

from dackel_env._shared import MEMORY_TASKS, OPEN


def register() -> None:
    presets = [task + ending for task in MEMORY_TASKS for ending in ("", OPEN)]
    keywords: dict[str, dict[str, str]] = {"DraufSolo": {}} | {
        preset.title().replace("-", ""): {"preset": preset, "opponents": "trusting"}
        for preset in presets
    }
    for name, given in keywords.items():
        # Gymnasium's wrappers would hide `action_masks`. The class checks the order itself.
        gymnasium.register(
            f"dackel/{name}-v0",
            entry_point="dackel_agents:SoloEnv",
            vector_entry_point="dackel_agents:SoloVectorEnv",
            order_enforce=False,
            disable_env_checker=True,
            kwargs=given,
        )
