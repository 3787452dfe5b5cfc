"""Runs a torch network on NumPy arrays, without gradients."""

import numpy as np
import torch

from dackel_env import DackelError
from dackel_env._base.arrays import Array

from ..policy import Forward
from .network import Network

_ROWS = 64


class TorchForward:
    is_compiled = False

    def __init__(self, network: Network) -> None:
        self._network = network

    @torch.no_grad()
    def initial_state(self, rows: int) -> Array | None:
        state = self._network.initial_state(rows)
        return None if state is None else state.detach().cpu().numpy().copy()

    @torch.no_grad()
    def __call__(
        self, inputs: Array, state: Array | None, mask: Array
    ) -> tuple[Array, Array, Array | None]:
        network = self._network
        before = None if state is None else torch.from_numpy(state).to(network.device)
        logits, context, after = (
            None if each is None else each.detach().cpu().contiguous().numpy()
            for each in network.step(torch.from_numpy(inputs).to(network.device), before)
        )
        assert logits is not None and context is not None
        if network.architecture.own_class:
            for part, values in (("logits", logits), ("context", context)):
                if not np.isfinite(values).all():
                    raise DackelError(
                        f"{network.architecture.name} returned NaN or infinity in its {part}; "
                        "expected finite numbers"
                    )
        return logits, context, after


class InEqualBatches:
    """Pads every batch to the same size, since torch's rounding depends on the batch size."""

    is_compiled = False

    def __init__(self, forward: Forward) -> None:
        self._forward, self.initial_state = forward, forward.initial_state

    def __call__(
        self, inputs: Array, state: Array | None, mask: Array
    ) -> tuple[Array, Array, Array | None]:
        count, results = len(inputs), []
        for start in range(0, count, _ROWS):
            rows = np.arange(start, start + _ROWS).clip(max=count - 1)
            before = None if state is None else state[rows]
            results.append(self._forward(inputs[rows], before, mask[rows]))
        logits, context, after = zip(*results, strict=True)
        return (
            np.concatenate(logits)[:count],
            np.concatenate(context)[:count],
            None if state is None else np.concatenate(after)[:count],
        )
