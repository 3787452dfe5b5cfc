"""Runs the critic and PPO's plain loss in a kernel, for any network that torch runs.

These are many small operations, on which torch would spend as long as on a small network.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dackel_agents._neural.compiled import TILE
from dackel_env._base.terms import ACTIONS
from dackel_env._jit.vectors import aligned

from .buffer import Buffer, Selection
from .critic import CompiledCritic
from .kernels import TERMS, Coefficients, Outcomes, through_critic_and_loss
from .model import Critic


class LossGradients(NamedTuple):
    """The loss's gradients by the network's outputs, from which autograd goes on."""

    logits: Tensor
    context: Tensor
    terms: dict[str, float]


def backward_to_network(
    critic: Critic,
    logits: Tensor,
    context: Tensor,
    buffer: Buffer,
    selection: Selection,
    coefficients: Coefficients,
) -> LossGradients:
    """Set the critic's gradients of `ppo_loss` without its optional terms, and return the rest."""
    rows, weight = selection.rows, selection.weight / len(selection.rows)
    outcomes = Outcomes(
        buffer.action, buffer.log_prob, buffer.target, rows, selection.advantage, weight
    )
    hidden, value = critic.linear_layers
    packed = critic.compiled()
    weights = CompiledCritic(hidden.weight.detach().numpy(), value.weight.detach().numpy())
    sums = CompiledCritic(*map(np.zeros_like, packed))
    outputs = tuple(each.detach().contiguous().numpy() for each in (logits, context))
    gradients = tuple(map(np.empty_like, outputs))
    scratch = (
        aligned((2, TILE, hidden.out_features), np.float32),
        np.empty((2, TILE, 1), np.float32),
        np.empty(ACTIONS, np.float32),
    )
    columns = buffer.critic_inputs.take(rows, 0), buffer.action_mask.take(rows, 0)
    terms = np.zeros(len(TERMS))
    through_critic_and_loss(
        packed, weights, outputs, columns, outcomes, coefficients, scratch, sums, gradients, terms
    )
    for linear, gradient in zip((hidden, value), sums, strict=True):
        linear.weight.grad = torch.from_numpy(gradient[:-1].T.copy())
        linear.bias.grad = torch.from_numpy(gradient[-1])
    by_logits, by_context = map(torch.from_numpy, gradients)
    return LossGradients(by_logits, by_context, dict(zip(TERMS, terms.tolist(), strict=True)))
