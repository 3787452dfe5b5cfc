"""Forward passes that follow a module while it learns."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from dackel_agents._neural.architecture import Architecture
from dackel_agents._neural.modules import Network, TorchForward, arrays_of
from dackel_agents._neural.policy import Forward
from dackel_env._base.arrays import Array


class LiveForward(TorchForward):
    """A module's pass with its weights of the moment, out of training mode as a stored one is."""

    def __init__(self, checked: Network, module: nn.Module) -> None:
        super().__init__(checked := copy.copy(checked))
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
    """The same for a kind that has a compiled pass, which is packed anew when a weight changes."""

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
