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


class Critic(nn.Sequential):
    """Estimates the value for the seat to move, from the network's context and the hidden state.

    It always has weights for five seats. With fewer, the missing seats' inputs count as zeros.
    """

    def __init__(self, context: int, width: int) -> None:
        super().__init__(layer(context + CRITIC_INPUTS, width), nn.ReLU(), layer(width, 1, 0.1))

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
        return TorchForward(self.checked)

    def policy_with(self, weights: Weights) -> Forward:
        architecture = self.checked.architecture
        if self._plays_compiled:
            return architecture.compiled(weights, np.float32)
        with seeded(0, self.device):  # Building must not use up the update's random numbers.
            return TorchForward(network_with(architecture, weights, self.device))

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
            inputs = self.tensor(buffer.inputs, rows)
            logits, context, guessed_from = self._outputs(inputs, selection.sequences)
            guesses = None
            if self.guess_dice:
                guesses = self.guess_dice(guessed_from).view(len(rows), ANIMALS, TRUTHS)
            value = self.critic.values(context, self.tensor(buffer.critic_inputs, rows))
        legal = masked(logits, self.tensor(buffer.action_mask, rows))
        return Evaluated(legal.log_softmax(-1), legal.softmax(-1), context, value, guesses)

    def _outputs(
        self, inputs: Tensor, sequences: Sequences | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return logits, contexts, and the layer from which the dice are guessed.

        A recurrent state is computed again from its start, so that gradients flow back in time.
        """
        network, state = self.checked, self._first_states(sequences) if sequences else None
        steps = inputs.split(sequences.present.sum(1).tolist()) if sequences else (inputs,)
        if isinstance(self.network, AnimalNetwork) and not network.architecture.own_class:
            states = []
            for step in steps if state is not None else ():
                states.append(state := self.network.remember(step, state[: len(step)]))  # type: ignore[index]
            return self.network.forward_with_animals(inputs, torch.cat(states) if states else None)
        if sequences and state is not None and network.has_sequences:
            places = torch.from_numpy(np.flatnonzero(sequences.present)).to(self.device)
            padded = inputs.new_zeros(sequences.present.size, inputs.shape[1])
            padded = padded.index_copy_(0, places, inputs).unflatten(0, sequences.present.shape)
            outputs = network.sequence(padded, state)[:2]
            logits, context = (each.flatten(0, 1).index_select(0, places) for each in outputs)
            return logits, context, context
        results = []
        for step in steps:
            # The state is copied, since a user's module may change it in place.
            before = None if state is None else state[: len(step)].clone()
            logits, context, state = network.step(step, before)
            results.append((logits, context))
        logits, context = (torch.cat(parts) for parts in zip(*results, strict=True))
        return logits, context, context

    def _first_states(self, sequences: Sequences) -> Tensor:
        stored = torch.from_numpy(sequences.state).to(self.device)
        is_new = torch.from_numpy(sequences.is_new).to(self.device)
        initial = self.checked.initial_state(len(stored))
        assert initial is not None
        return torch.where(is_new.view(-1, *[1] * (stored.ndim - 1)), initial, stored)
