"""The reference policy of magnetic mirror descent."""

import torch
from torch import Tensor

from .loss import Minibatch
from .model import Model, masked
from .rollouts.buffer import Buffer, Selection


class Magnet:
    """A moving average of the learner's weights, or without a `model` the uniform policy."""

    def __init__(self, model: Model | None, rate: float) -> None:
        self.model, self._rate = model, rate

    @torch.no_grad()
    def log_probs(self, batch: Minibatch, buffer: Buffer, selection: Selection) -> Tensor:
        if self.model is None:
            return masked(torch.zeros_like(batch.log_probs), batch.action_mask).log_softmax(-1)
        return self.model.judge(buffer, selection).log_probs

    @torch.no_grad()
    def follow(self, learner: Model) -> None:
        if self.model is not None:
            ours, theirs = self.model.network, learner.network
            for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
                mine.lerp_(other, self._rate)
            for kept, latest in zip(ours.buffers(), theirs.buffers(), strict=True):
                kept.copy_(latest)
