"""Runs a recurrent network over a minibatch's sequences, so that gradients flow back in time."""

import numpy as np
import torch
from torch import Tensor

from dackel_agents._neural.modules import Network
from dackel_env._base.arrays import Array

from .buffer import Sequences


def first_states(network: Network, sequences: Sequences) -> Tensor:
    """Return the state in which each sequence starts. A learned initial state gets gradients."""
    stored = torch.from_numpy(sequences.state).to(network.device)
    is_new = torch.from_numpy(sequences.is_new).to(network.device)
    initial = network.initial_state(len(stored))
    assert initial is not None
    return torch.where(is_new.view(-1, *[1] * (stored.ndim - 1)), initial, stored)


def unrolled(
    network: Network, inputs: Array, rows: Array, sequences: Sequences
) -> tuple[Tensor, Tensor]:
    """Return the logits and contexts of these rows of `inputs`, which form the sequences."""
    unroll = _at_once if network.has_sequences else _step_by_step
    return unroll(network, inputs, rows, sequences)


def _step_by_step(
    network: Network, inputs: Array, rows: Array, sequences: Sequences
) -> tuple[Tensor, Tensor]:
    """Call `forward` for each time. The sequences that have ended drop off the batch's end."""
    state: Tensor | None = first_states(network, sequences)
    all_logits, contexts = [], []
    for step in np.split(rows, sequences.present.sum(1).cumsum()[:-1]):
        assert state is not None
        step_inputs = torch.from_numpy(inputs.take(step, 0)).to(network.device)
        # The state is copied, since a user's module may change it in place.
        logits, context, state = network.step(step_inputs, state[: len(step)].clone())
        all_logits.append(logits)
        contexts.append(context)
    return torch.cat(all_logits), torch.cat(contexts)


def _at_once(
    network: Network, inputs: Array, rows: Array, sequences: Sequences
) -> tuple[Tensor, Tensor]:
    """Call `forward_sequence`. Short sequences are padded, and the padding's outputs dropped."""
    padded_rows = np.full(sequences.present.shape, rows[0])
    padded_rows[sequences.present] = rows
    padded = torch.from_numpy(inputs.take(padded_rows, 0)).to(network.device)
    outputs = network.sequence(padded, first_states(network, sequences))[:2]
    places = torch.from_numpy(np.flatnonzero(sequences.present)).to(network.device)
    logits, context = (each.flatten(0, 1).index_select(0, places) for each in outputs)
    return logits, context
