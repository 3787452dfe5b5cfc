"""Stores and restores the moments of SB3's Adam, with a section `adam.NAME` per parameter."""

import torch

from ..contract import Sections
from ..torch_state import Parameters


def moments_of(optimizer: torch.optim.Optimizer, parameters: Parameters) -> Sections:
    return {
        f"adam.{name}": {key: x.cpu().numpy().copy() for key, x in optimizer.state[each].items()}
        for name, each in parameters.items()
        if each in optimizer.state
    }


def restore_moments(
    optimizer: torch.optim.Optimizer, parameters: Parameters, state: Sections
) -> None:
    moments = {
        place: {key: torch.tensor(x) for key, x in state[f"adam.{name}"].items()}
        for place, name in enumerate(parameters)
        if f"adam.{name}" in state
    }
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
