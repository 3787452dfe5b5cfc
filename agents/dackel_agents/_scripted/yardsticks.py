"""`random`, `trusting` and `racer`. Published results rest on them, so their play never changes."""

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, ANIMALS, JOKER, LOOK, NOBODY, PASS, STOP
from dackel_env._engine.masks import any_legal
from dackel_env._engine.view import VIEW, View
from dackel_env._jit.compiler import compiled, kernel
from dackel_env._jit.intrinsics import as_bits, record_at

from .._core.turns import Turns, no_legal_action
from .base import Tally, all_chosen


class Random:
    """Picks uniformly among the legal actions."""

    reads_history = has_own_randomness = False

    def act(self, turns: Turns) -> Array:
        actions = np.empty(len(turns), np.int64)
        _choose_randomly(turns.action_mask, turns.uniform, actions)
        return all_chosen(actions)

    def probabilities(self, turns: Turns) -> Array:
        """Return the policy, rows × 23."""
        return _evenly(turns.action_mask)


class Trusting:
    """Lays any animal of which it recalls more dice than the snake has cards, and else passes."""

    reads_history = has_own_randomness = False
    _races = False

    def __init__(self) -> None:
        self._tally = Tally()

    def act(self, turns: Turns) -> Array:
        return self._choose(self._tally.observation(turns), turns)

    def probabilities(self, turns: Turns) -> Array:
        """Return the policy, rows × 23. This adds up glimpses, so do not also call `act`."""
        observation = self._tally.observation(turns)
        chosen = np.zeros_like(turns.action_mask)
        if not self._races:
            _mark_free_animals(observation, turns.action_mask, chosen)
        chosen[np.arange(len(turns)), self._choose(observation, turns)] = True
        return _evenly(chosen)

    def _choose(self, observation: Array, turns: Turns) -> Array:
        actions = np.empty(len(turns), np.int64)
        _trust_recall(observation, turns.action_mask, turns.uniform, self._races, actions)
        return all_chosen(actions)


class Racer(Trusting):
    """Plays like `Trusting`, but first lays the animal whose dice opponents want most."""

    _races = True


def _evenly(chosen: Array) -> Array:
    counts = chosen.sum(-1, keepdims=True)
    if not counts.all():
        raise no_legal_action(int(counts.argmin()))
    return chosen / counts


@kernel
def _choose_randomly(masks: Array, uniform: Array, actions: Array) -> None:
    for row in range(len(masks)):
        actions[row] = as_bits(masks[row], ACTIONS)
    # As a separate loop, this one can be vectorised.
    for row in range(len(masks)):
        actions[row] = any_legal(actions[row], uniform[row])


@compiled
def _free_dice(view: View, animal: int) -> int:
    free: int = view.dice_recalled[animal]
    for seat in range(view.num_players):
        free -= view.laid[seat, animal]
    return free


@kernel
def _mark_free_animals(observations: Array, masks: Array, marks: Array) -> None:
    for row in range(len(masks)):
        view = record_at(observations[row], VIEW)
        for animal in range(ANIMALS):
            marks[row, animal] = masks[row, animal] and _free_dice(view, animal) > 0


@compiled
def _any_free_animal(view: View, mask: Array, uniform: float) -> int:
    count = 0
    for animal in range(ANIMALS):
        count += mask[animal] and _free_dice(view, animal) > 0
    skip = int(uniform * count)
    for animal in range(ANIMALS):
        if mask[animal] and _free_dice(view, animal) > 0:
            if not skip:
                return animal
            skip -= 1
    return NOBODY


@compiled
def _most_contested_animal(view: View, mask: Array) -> int:
    best, most = NOBODY, 0
    for animal in range(ANIMALS):
        if not mask[animal] or _free_dice(view, animal) <= 0:
            continue
        shortage = -_free_dice(view, animal)
        for seat in range(1, view.num_players):
            if not view.passed[seat]:
                shortage += view.owned[seat, animal] - view.laid[seat, animal]
        if best == NOBODY or shortage > most:
            best, most = animal, shortage
    return best


@kernel
def _trust_recall(
    observations: Array, masks: Array, uniform: Array, races: bool, actions: Array
) -> None:
    for row in range(len(masks)):
        view, mask = record_at(observations[row], VIEW), masks[row]
        if races:
            actions[row] = _most_contested_animal(view, mask)
        else:
            actions[row] = _any_free_animal(view, mask, uniform[row])
        for action in (LOOK, STOP, JOKER, PASS):
            if actions[row] == NOBODY and mask[action]:
                actions[row] = action
        # These agents play no extra, but may take over a seat that still owes a card after one.
        for animal in range(ANIMALS):
            if actions[row] == NOBODY and mask[animal]:
                actions[row] = animal
