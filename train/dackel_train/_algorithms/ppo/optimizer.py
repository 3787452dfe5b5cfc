"""PPO's optimiser: Adam, or Muon for the matrices and Adam for the rest.

Torch's classes are not used, since they take a second or two to import its compiler. Its Muon also
computes in bfloat16, which is ten times slower on a CPU without that type.
"""

import math
from collections import defaultdict
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from dackel_agents._neural.nested import flattened, unflattened
from dackel_env._base.arrays import Array
from dackel_env._jit.compiler import kernel
from dackel_env._jit.intrinsics import clear
from dackel_env._jit.vectors import LINEAR, aligned, multiply

from ..._config.ppo import Ppo
from ..contract import Sections
from ..torch_state import Parameters

# Muon's constants are those of Jordan et al. (2024). With the scale `_SIZE` from Liu et al. (2025),
# its steps are about as large as Adam's, so that both can share a learning rate.
_MOMENTUM, _POLYNOMIAL, _ITERATIONS, _SIZE = 0.95, (3.4445, -4.7750, 2.0315), 5, 0.2
# A matrix with a shorter side than this gets Adam: it has too few directions for Muon to even out.
_LEAST_SIDE = 8
# For a matrix with at most this many numbers, Muon's kernel is faster than torch.
_SMALL = 2**14
_ADAM_STATE = ("exp_avg", "exp_avg_sq", "step")


class Optimizer:
    """Clips the gradients and takes a step. A parameter without a gradient is left alone."""

    def __init__(self, parameters: Parameters, ppo: Ppo) -> None:
        self._parameters, self._max_norm = parameters, ppo.max_grad_norm
        self._has_muon = ppo.optimizer == "muon"
        # A parameter's moments are made at its first step, since a lazy one has no shape before.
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
            # Torch's fused Adam ignores strides, so it is safe only for contiguous tensors.
            can_fuse = weights.is_contiguous() and not weights.is_complex()
            if "momentum" in moments:
                is_plain = can_fuse and weights.is_cpu and weights.dtype == torch.float32
                muon = _small_muon if is_plain and weights.numel() <= _SMALL else _muon
                size = learning_rate * _SIZE * math.sqrt(max(weights.shape))
                muon(weights, gradient, moments["momentum"], size)
            else:
                by_fused[can_fuse].append((weights, gradient, *map(moments.get, _ADAM_STATE)))
        for fused, tensors in by_fused.items():
            moved, gradients, means, squares, steps = map(list, zip(*tensors, strict=True))
            adam(
                moved, gradients, means, squares, [], steps,
                lr=learning_rate, beta1=0.9, beta2=0.999, eps=1e-5, weight_decay=0,
                fused=fused, foreach=False, amsgrad=False, maximize=False,
            )  # fmt: skip

    def state(self) -> Sections:
        return {"optimizer": flattened(self._moments)}

    def restore(self, state: Sections) -> None:
        if "optimizer" in state:
            stored = unflattened(state["optimizer"])
        else:  # Resume files of versions 1 and 2 have a section for each parameter.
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
        """Return zeroed moments. They are contiguous like restored ones, so both round alike."""
        zeros = weights.new_zeros(weights.shape)
        is_matrix = weights.ndim == 2 and min(weights.shape) >= _LEAST_SIDE
        if self._has_muon and is_matrix and not weights.is_complex():
            return {"momentum": zeros}
        steps = torch.zeros((), device=weights.device)
        return dict(zip(_ADAM_STATE, (zeros, zeros.clone(), steps), strict=True))


def _muon(weights: Tensor, gradient: Tensor, momentum: Tensor, size: float) -> None:
    """Take Muon's step, whose singular values a Newton-Schulz iteration has brought near 1."""
    linear, cubic, quintic = _POLYNOMIAL
    step = gradient.lerp(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)
    if len(step) < step.shape[1]:
        step, weights = step.T, weights.T
    step = step / (step.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = step.T @ step
        step = step.addmm(step, gram.addmm(gram, gram, beta=cubic, alpha=quintic), beta=linear)
    weights.sub_(step, alpha=size)


def _small_muon(weights: Tensor, gradient: Tensor, momentum: Tensor, size: float) -> None:
    """Take Muon's step in a kernel, since torch's overhead outweighs a small matrix product."""
    short, long = sorted(weights.shape)
    steps, squares = aligned((2, long, short), np.float32), aligned((2, short, short), np.float32)
    _run_muon(weights.detach().numpy(), gradient.numpy(), momentum.numpy(), size, steps, squares)


@kernel
def _run_muon(
    weights: Array, gradient: Array, momentum: Array, size: float, steps: Array, squares: Array
) -> None:
    """Compute `_muon`. The step, transposed if it is wide, alternates between `steps[0]` and 1."""
    linear, cubic, quintic = _POLYNOMIAL
    (rows, columns), gram, factor, squared = weights.shape, squares[0], squares[1], 0.0
    for row in range(rows):
        for column in range(columns):
            newest = (1 - _MOMENTUM) * gradient[row, column]
            momentum[row, column] = newest + _MOMENTUM * momentum[row, column]
            ahead = newest + _MOMENTUM * momentum[row, column]
            steps[0][(column, row) if rows < columns else (row, column)] = ahead
            squared += ahead * ahead
    for row in range(steps.shape[1]):
        for column in range(steps.shape[2]):
            steps[0, row, column] *= 1 / (math.sqrt(squared) + 1e-7)
    for iteration in range(_ITERATIONS):
        step, following = steps[iteration % 2], steps[1 - iteration % 2]
        clear(squares)
        clear(following)
        multiply(gram, gram, step.T, step, LINEAR)
        multiply(factor, factor, gram, gram, LINEAR)
        for row in range(len(gram)):
            for column in range(len(gram)):
                factor[row, column] = cubic * gram[row, column] + quintic * factor[row, column]
            factor[row, row] += linear
        multiply(following, following, step, factor, LINEAR)
    for row in range(rows):
        for column in range(columns):
            place = (column, row) if rows < columns else (row, column)
            weights[row, column] -= size * steps[_ITERATIONS % 2][place]
