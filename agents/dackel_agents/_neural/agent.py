"""The agent that plays a network."""

import numpy as np
import torch

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS
from dackel_env._shared import checked_rows

from .._turns import Turns, no_legal_action, with_room_for
from .networks import Network, frozen_copy, log_chances

# Rows per pass, so that the layers stay in the cache.
_CHUNK = 1024


class NeuralAgent:
    """Samples a network's policy, or with `greedy` takes its likeliest action."""

    def __init__(
        self, network: Network, greedy: bool = False, trained: Options | None = None
    ) -> None:
        self.has_memory, self._trained = bool(network.spec.gru), trained
        # In float32, the size of a batch changes the rounding enough to flip a rare choice.
        self._network = frozen_copy(network).to("cpu", torch.float64)
        self._greedy = greedy
        self._memory = np.zeros((0, ANIMALS, network.spec.gru))

    def misfits(self, options: Options) -> list[str]:
        """A sentence for each option that asks for another game than the network learned."""
        if self._trained is None or self._trained.glimpse == options.glimpse:
            return []
        trained, here = (str(each.glimpse).lower() for each in (self._trained, options))
        return [f"it was trained with env.glimpse={trained}, and plays with {here}"]

    def act(self, turns: Turns) -> Array:
        chances = self.probabilities(turns)
        return chances.argmax(-1) if self._greedy else sample(chances, turns.uniform)

    @torch.inference_mode()
    def probabilities(self, turns: Turns) -> Array:
        """The policy, rows × 23. It moves the memory on, so call this or `act` once per turn."""
        require_legal_actions(turns.action_mask)
        observation = checked_rows(turns.observation)
        self._memory = with_room_for(turns.slot, self._memory)
        self._memory[turns.slot[turns.first]] = 0
        chances = np.empty(turns.action_mask.shape)
        for start in range(0, len(turns), _CHUNK):
            rows = slice(start, start + _CHUNK)
            animals, table = self._network.tensors(observation[rows], turns.options)
            slots = turns.slot[rows]
            memory = self._network.remember(animals, torch.from_numpy(self._memory[slots]))
            self._memory[slots] = memory.numpy()
            logits = self._network(animals, table, memory).logits
            chances[rows] = (
                log_chances(logits, torch.from_numpy(turns.action_mask[rows])).exp().numpy()
            )
        return chances


def require_legal_actions(mask: Array) -> None:
    """Under an all-zero mask, a policy would silently pick illegal moves."""
    possible = mask.any(-1)
    if not possible.all():
        raise no_legal_action(int(possible.argmin()))


def sample(chances: Array, uniform: Array) -> Array:
    """One action per row, by the inverse of the distribution. It is never one of chance 0."""
    cumulative = chances.cumsum(-1, dtype=np.float64)
    actions: Array = (cumulative <= uniform[:, None] * cumulative[:, -1:]).sum(-1)
    return actions
