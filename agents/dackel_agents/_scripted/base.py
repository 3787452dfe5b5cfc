"""Helpers that the scripted agents share."""

import numpy as np

from dackel_env import Options, view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS, DICE_LOOK, NOBODY
from dackel_env._engine.beliefs import Material
from dackel_env._shared import checked_rows, material_of, require_material

from .._core.turns import Turns, no_legal_action, with_room_for


class Tally:
    """Adds up each slot's glimpses, so that an agent can treat glimpse mode as the default mode."""

    def __init__(self) -> None:
        self._recall = np.zeros((0, ANIMALS), np.int8)

    def observation(self, turns: Turns) -> Array:
        """Return the observations with the round's glimpses so far as their recall."""
        observation = checked_rows(turns.observation)
        if not turns.view["glimpse"].any():
            return observation
        observation = observation.copy()
        seen, slot = view(observation), turns.slot
        self._recall = with_room_for(slot, self._recall)
        new_round = (seen["phase"] <= DICE_LOOK) & (seen["dice_ticks"] <= 1)
        self._recall[slot[new_round | (seen["glimpse"] == 0)]] = 0
        self._recall[slot] += seen["dice_recalled"]
        seen["dice_recalled"], seen["glimpse"] = self._recall[slot], 0
        return observation


def material_for(observations: Array, options: Options | None) -> Material:
    """Return the game's animals, hand size and dice. Without options, assume the printed ones.

    Observations that contradict that assumption are refused.
    """
    if options is None:
        require_material(observations, options)
    return material_of(options)


def all_chosen(actions: Array) -> Array:
    """Return a kernel's actions, or raise if it gave NOBODY for a row without a legal action."""
    if len(actions) and actions[row := actions.argmin()] == NOBODY:
        raise no_legal_action(int(row))
    return actions
