"""Forward passes that always use a module's latest weights, for agents that play as it learns."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from dackel_agents._neural.architecture import Architecture
from dackel_agents._neural.modules import Network, TorchForward, arrays_of
from dackel_agents._neural.policy import Forward
from dackel_env._base.arrays import Array


class LiveForward(TorchForward):
    """Runs a module with its current weights, in evaluation mode as its checkpoint would run."""

    def __init__(self, checked: Network, module: nn.Module) -> None:
        checked = copy.copy(checked)
        super().__init__(checked)
        checked.module = self._module = module

    def __call__(
        self, inputs: Array, state: Array | None, mask: Array
    ) -> tuple[Array, Array, Array | None]:
        training = [each for each in self._module.modules() if each.training]
        for each in training:
            each.training = False
        try:
            return super().__call__(inputs, state, mask)
        finally:
            for each in training:
                each.training = True


class LiveCompiled:
    """Runs a module through its compiled pass, and packs the weights again when they change."""

    is_compiled = False

    def __init__(self, architecture: Architecture, module: nn.Module) -> None:
        self._architecture, self._module = architecture, module
        self._parameters = [*module.parameters()]
        self._packed, self._forward = self._pack()
        self.initial_state = self._forward.initial_state

    def __call__(
        self, inputs: Array, state: Array | None, mask: Array
    ) -> tuple[Array, Array, Array | None]:
        if not all(map(torch.equal, self._parameters, self._packed)):
            self._packed, self._forward = self._pack()
        return self._forward(inputs, state, mask)

    def _pack(self) -> tuple[list[Tensor], Forward]:
        forward = self._architecture.compiled(arrays_of(self._module), np.float32)
        return [each.detach().clone() for each in self._parameters], forward
