"""The step from gradients to new weights: Adam's, or Muon's for the matrices.

Torch's own classes import its compiler, which takes a second or two. Its Muon also computes in
bfloat16, which is ten times slower on a CPU without that type.
"""

import math
from collections import defaultdict
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from dackel_agents._neural.nested import packed, unpacked

from ..._config.training import Ppo
from ..contract import Sections
from ..torch_state import Parameters

# Muon's figures are those of Jordan et al. (2024). With the size from Liu et al. (2025), its steps
# are about as large as Adam's, so that both can share a learning rate.
_MOMENTUM, _POLYNOMIAL, _ITERATIONS, _SIZE = 0.95, (3.4445, -4.7750, 2.0315), 5, 0.2
# A narrower matrix is a few output units, and has too few directions to even out.
_LEAST_SIDE = 8
_OF_ADAM = ("exp_avg", "exp_avg_sq", "step")


class Optimizer:
    """It leaves out a parameter that has no gradient."""

    def __init__(self, parameters: Parameters, ppo: Ppo) -> None:
        self._parameters, self._max_norm = parameters, ppo.max_grad_norm
        self._has_muon = ppo.optimizer == "muon"
        # They are made at a parameter's first step, since a lazy one has no shape before.
        self._moments: dict[str, dict[str, Tensor]] = {}

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        moving = {name: each for name, each in self._parameters.items() if each.grad is not None}
        for weights in moving.values():
            if weights.grad is not None and weights.grad.is_sparse:
                weights.grad = weights.grad.to_dense()
        nn.utils.clip_grad_norm_(moving.values(), self._max_norm, foreach=True)
        by_fused: dict[bool, list[Any]] = defaultdict(list)
        for name, weights in moving.items():
            if name not in self._moments:
                self._moments[name] = self._first_moments(weights)
            moments, gradient = self._moments[name], cast(Tensor, weights.grad).contiguous()
            if "momentum" in moments:
                momentum = moments["momentum"].lerp_(gradient, 1 - _MOMENTUM)
                ahead = gradient.lerp(momentum, _MOMENTUM)
                size = _SIZE * math.sqrt(max(weights.shape))
                weights.sub_(orthogonalized(ahead), alpha=learning_rate * size)
            else:
                # The fused step walks through memory, whatever a tensor's strides say.
                can_fuse = weights.is_contiguous() and not weights.is_complex()
                by_fused[can_fuse].append((weights, gradient, *map(moments.get, _OF_ADAM)))
        for fused, tensors in by_fused.items():
            moved, gradients, means, squares, steps = map(list, zip(*tensors, strict=True))
            adam(
                moved, gradients, means, squares, [], steps,
                lr=learning_rate, beta1=0.9, beta2=0.999, eps=1e-5, weight_decay=0,
                fused=fused, foreach=False, amsgrad=False, maximize=False,
            )  # fmt: skip

    def state(self) -> Sections:
        return {"optimizer": packed(self._moments)}

    def restore(self, state: Sections) -> None:
        if "optimizer" in state:
            stored = unpacked(state["optimizer"])
        else:  # Versions 1 and 2 have a section for each parameter.
            stored = {
                name.partition(".")[2]: {key: torch.tensor(x) for key, x in arrays.items()}
                for name, arrays in state.items()
                if name.startswith(("adam.", "muon."))
            }
        self._moments = {
            name: {key: each.to(weights.device) for key, each in stored[name].items()}
            for name, weights in self._parameters.items()
            if name in stored
        }

    def _first_moments(self, weights: Tensor) -> dict[str, Tensor]:
        """They are contiguous, as restored ones are."""
        zeros = weights.new_zeros(weights.shape)
        is_matrix = weights.ndim == 2 and min(weights.shape) >= _LEAST_SIDE
        if self._has_muon and is_matrix and not weights.is_complex():
            return {"momentum": zeros}
        steps = torch.zeros((), device=weights.device)
        return dict(zip(_OF_ADAM, (zeros, zeros.clone(), steps), strict=True))


def orthogonalized(matrix: Tensor) -> Tensor:
    """The matrix with its singular values near 1, by a Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    linear, cubic, quintic = _POLYNOMIAL
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        factor = gram.addmm(gram, gram, beta=cubic, alpha=quintic)
        matrix = matrix.addmm(factor, matrix, beta=linear)
    return matrix
