"""The policy network and its critic as one torch module, which evaluates minibatches."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dackel_agents._neural.architecture import Architecture
from dackel_agents._neural.compiled import Weights, packed
from dackel_agents._neural.modules import (
    AnimalNetwork,
    Network,
    TorchForward,
    arrays_of,
    layer,
    network_with,
)
from dackel_agents._neural.policy import Forward
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS

from ..torch_state import seeded
from .buffer import Buffer, Selection, Sequences
from .compiled import CompiledPasses
from .critic import CRITIC_INPUTS, TRUTHS, CompiledCritic
from .unrolling import first_states, unrolled

# An illegal action gets this logit. It is finite, so that p · log p is 0 and not NaN.
ILLEGAL = -1e8


class Evaluated(NamedTuple):
    """The model's outputs for a minibatch, with a row for each decision."""

    log_probs: Tensor
    probs: Tensor
    context: Tensor
    value: Tensor
    dice_guesses: Tensor | None


def masked(logits: Tensor, action_mask: Tensor) -> Tensor:
    return torch.where(action_mask, logits, ILLEGAL)


class FrozenForward(TorchForward):
    """Runs a network whose weights stay as they are, so that its initial state can be kept."""

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self._initial = super().initial_state(1)

    def initial_state(self, rows: int) -> Array | None:
        return None if self._initial is None else self._initial.repeat(rows, 0)


class Critic(nn.Sequential):
    """Estimates the value for the seat to move, from the network's context and the hidden state.

    It always has weights for five seats. With fewer, the missing seats' inputs count as zeros.
    """

    def __init__(self, context: int, width: int) -> None:
        super().__init__(layer(context + CRITIC_INPUTS, width), nn.ReLU(), layer(width, 1, 0.1))

    @property
    def linear_layers(self) -> list[nn.Linear]:
        return [each for each in self if isinstance(each, nn.Linear)]

    def values(self, context: Tensor, critic_inputs: Tensor) -> Tensor:
        empty_seats = context.new_zeros(len(context), CRITIC_INPUTS - critic_inputs.shape[1])
        values: Tensor = self(torch.cat([context, critic_inputs, empty_seats], -1))[:, 0]
        return values

    def compiled(self) -> CompiledCritic:
        first, bias, second, last = (each.detach().cpu().numpy() for each in self.parameters())
        return CompiledCritic(packed(first, bias), packed(second, last))


class Model(nn.Module):
    """The policy network with its critic, initialised from torch's global generator.

    It acts and learns in evaluation mode, so that an update's probability ratios start at 1.
    """

    def __init__(
        self, architecture: Architecture, guesses_dice: bool, device: torch.device, threads: int
    ) -> None:
        super().__init__()
        spec, self.checked, self.device = architecture.spec, Network(architecture, device), device
        self.network = self.checked.module
        self.critic = Critic(self.checked.context_size, spec.width)
        self.guess_dice = None
        if guesses_dice and spec.kind == "animals":  # This kind has a layer for each animal.
            self.guess_dice = layer(spec.animal_width, TRUTHS, 1.0)
        elif guesses_dice:
            self.guess_dice = layer(self.checked.context_size, ANIMALS * TRUTHS, 1.0)
        self.to(device).use_evaluation_mode()
        self._may_keep_statistics = len(self.weights()) > len([*self.network.parameters()])
        self._plays_compiled = architecture.is_compiled and device.type == "cpu"
        is_plain = spec.kind == "animals" and not (spec.gru or guesses_dice)
        self.passes = None
        if self._plays_compiled and is_plain:
            self.passes = CompiledPasses(self.network, self.critic, threads)

    def weights(self) -> Weights:
        return arrays_of(self.network)

    def policy(self) -> Forward:
        """Return a forward pass for rollouts, which is valid until the weights change."""
        if self._plays_compiled:
            return self.policy_with(self.weights())
        return FrozenForward(self.checked)

    def policy_with(self, weights: Weights) -> Forward:
        architecture = self.checked.architecture
        if self._plays_compiled:
            return architecture.compiled(weights, np.float32)
        with seeded(0, self.device):  # Building must not use up the update's random numbers.
            return FrozenForward(network_with(architecture, weights, self.device))

    def use_evaluation_mode(self) -> None:
        self.eval()
        for module in self.modules():
            # On a GPU, torch's RNNs have no backward pass in evaluation mode.
            if isinstance(module, nn.RNNBase):
                module.train().dropout = 0.0

    @torch.no_grad()
    def update_running_statistics(
        self, decisions: Mapping[str, Array], states: Array | None
    ) -> None:
        """Run the network once in training mode, so that layers such as a batch norm adapt."""
        if self._may_keep_statistics and len(slots := decisions["slot"]) > 1:
            inputs = torch.from_numpy(decisions["inputs"]).to(self.device)
            self.network.train()
            try:
                self.checked.step(inputs, None if states is None else self.tensor(states, slots))
            finally:
                self.use_evaluation_mode()

    def tensor(self, column: Array, rows: Array) -> Tensor:
        return torch.from_numpy(column.take(rows, 0)).to(self.device)

    def evaluate(self, buffer: Buffer, selection: Selection) -> Evaluated:
        rows = selection.rows
        if self.passes:
            (logits, context, value), guesses = self.passes.outputs(buffer, rows), None
        else:
            logits, context, guesses = self.outputs(buffer, selection)
            value = self.critic.values(context, self.tensor(buffer.critic_inputs, rows))
        legal = masked(logits, self.tensor(buffer.action_mask, rows))
        return Evaluated(legal.log_softmax(-1), legal.softmax(-1), context, value, guesses)

    def outputs(self, buffer: Buffer, selection: Selection) -> tuple[Tensor, Tensor, Tensor | None]:
        """Run the network in torch. Returns its logits, its contexts and any dice guesses."""
        network, rows, sequences = self.checked, selection.rows, selection.sequences
        if isinstance(self.network, AnimalNetwork) and not network.architecture.own_class:
            inputs = self.tensor(buffer.inputs, rows)
            states = self._states_of_animals(self.network, inputs, sequences) if sequences else None
            logits, context, guessed_from = self.network.forward_with_animals(inputs, states)
        else:
            if sequences:
                logits, context = unrolled(network, buffer.inputs, rows, sequences)
            else:
                logits, context, _ = network.step(self.tensor(buffer.inputs, rows), None)
            guessed_from = context
        if self.guess_dice is None:
            return logits, context, None
        return logits, context, self.guess_dice(guessed_from).view(len(rows), ANIMALS, TRUTHS)

    def _states_of_animals(
        self, network: AnimalNetwork, inputs: Tensor, sequences: Sequences
    ) -> Tensor:
        """Run only the GRU step by step, so that the other layers can take all rows at once."""
        state, states = first_states(self.checked, sequences), []
        for step in inputs.split(sequences.present.sum(1).tolist()):
            state = network.remember(step, state[: len(step)])
            states.append(state)
        return torch.cat(states)
