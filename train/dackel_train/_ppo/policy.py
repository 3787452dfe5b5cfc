"""A network and its critic, in the form that sb3-contrib's update expects."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from dackel_agents._neural.networks import Network, layer, log_chances

from .._rollouts.critic_inputs import PEEKED, TRUTHS


class Threads(NamedTuple):
    """A minibatch's decisions as whole sequences, one per seat, for a network with a GRU."""

    rows: Tensor  # length × sequences: the row of each decision, or -1 past the end
    first: Tensor  # per row: a new game began
    memory: Tensor  # per sequence: the memory before the rollout


class Seen(NamedTuple):
    """A minibatch's observations."""

    animals: Tensor
    table: Tensor
    peeked: Tensor
    truths: Tensor
    threads: Threads | None


class Policy(nn.Module):
    def __init__(self, network: Network, dice_loss: float) -> None:
        super().__init__()
        width = network.spec.width
        self.network = network
        self.critic = nn.Sequential(layer(width + PEEKED, width), nn.ReLU(), layer(width, 1, 0.1))
        self.guess_dice = layer(network.spec.animal_width, TRUTHS, 1.0) if dice_loss else None
        self._dice_loss = dice_loss
        self.optimizer: torch.optim.Optimizer

    def set_training_mode(self, mode: bool) -> None:
        self.train(mode)

    def value(self, context: Tensor, peeked: Tensor) -> Tensor:
        values: Tensor = self.critic(torch.cat([context, peeked], -1))[:, 0]
        return values

    def evaluate_actions(
        self, seen: Seen, actions: Tensor, action_masks: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The values, the actions' log probabilities and the entropies."""
        memory = seen.animals[..., :0] if seen.threads is None else self._replay(seen, seen.threads)
        output = self.network(seen.animals, seen.table, memory)
        logs = log_chances(output.logits, action_masks)
        values = self.value(output.context, seen.peeked)
        if self.guess_dice is not None:
            guesses = self.guess_dice(output.animals)
            loss = functional.binary_cross_entropy_with_logits(guesses, seen.truths)
            values = _WithSideLoss.apply(values, self._dice_loss * loss)  # type: ignore[no-untyped-call]
        return values, logs.gather(-1, actions[:, None])[:, 0], -(logs.exp() * logs).sum(-1)

    def _replay(self, seen: Seen, threads: Threads) -> Tensor:
        """Each row's memory, worked out again so that gradients flow back through time."""
        memory, memories = threads.memory, []
        kept = ~threads.first[threads.rows, None, None]
        for animals, keep in zip(seen.animals[threads.rows], kept, strict=True):
            memory = self.network.remember(animals, memory * keep)
            memories.append(memory)
        # Rows are numbered in the order in which this mask lists them.
        return torch.stack(memories).flatten(0, 1).index_select(0, _present(threads.rows))


def _present(rows: Tensor) -> Tensor:
    return (rows.flatten() >= 0).nonzero()[:, 0]


class _WithSideLoss(torch.autograd.Function):
    """Passes values on, and adds a loss to whatever is derived from them.

    The library's update has no place for a further term.
    """

    @staticmethod
    def forward(context: Any, values: Tensor, loss: Tensor) -> Tensor:
        return values.clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        return gradient, gradient.new_ones(())
