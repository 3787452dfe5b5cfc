"""The step from gradients to new weights: Adam's, or Muon's for the matrices.

Torch's own classes import its compiler, which takes a second or two. Its Muon also computes in
bfloat16, which is ten times slower on a CPU without that type.
"""

import math

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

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
        self._parameters, self._max_norm = {}, ppo.max_grad_norm
        for name, each in parameters.items():
            is_matrix = each.ndim == 2 and min(each.shape) >= _LEAST_SIDE
            self._parameters[f"{ppo.optimizer if is_matrix else 'adam'}.{name}"] = each
        self._moments: dict[str, dict[str, Tensor]] = {}

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        nn.utils.clip_grad_norm_(self._parameters.values(), self._max_norm, foreach=True)
        for_adam = []
        for name, weights in self._parameters.items():
            if weights.grad is None:
                continue
            if name not in self._moments:
                self._moments[name] = _first_moments(name, weights)
            moments = self._moments[name]
            if "momentum" in moments:
                momentum = moments["momentum"].lerp_(weights.grad, 1 - _MOMENTUM)
                ahead = weights.grad.lerp(momentum, _MOMENTUM)
                size = _SIZE * math.sqrt(max(weights.shape))
                weights.sub_(orthogonalized(ahead), alpha=learning_rate * size)
            else:
                for_adam.append((weights, weights.grad, *map(moments.get, _OF_ADAM)))
        if for_adam:
            moved, gradients, means, squares, steps = map(list, zip(*for_adam, strict=True))
            adam(
                moved, gradients, means, squares, [], steps,
                lr=learning_rate, beta1=0.9, beta2=0.999, eps=1e-5, weight_decay=0,
                fused=True, amsgrad=False, maximize=False,
            )  # fmt: skip

    def state(self) -> Sections:
        return {
            name: {key: each.cpu().numpy().copy() for key, each in moments.items()}
            for name, moments in self._moments.items()
        }

    def restore(self, state: Sections) -> None:
        self._moments = {
            name: {key: torch.tensor(x, device=weights.device) for key, x in state[name].items()}
            for name, weights in self._parameters.items()
            if name in state
        }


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


def _first_moments(name: str, weights: Tensor) -> dict[str, Tensor]:
    if name.startswith("muon."):
        return {"momentum": torch.zeros_like(weights)}
    averages = torch.zeros_like(weights), torch.zeros_like(weights)
    return dict(zip(_OF_ADAM, (*averages, torch.zeros((), device=weights.device)), strict=True))
