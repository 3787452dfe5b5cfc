"""Networks as a researcher would first write them, which have to run through torch."""

import torch
from torch import Tensor, nn


class Mlp(nn.Module):
    """It is about as large as the default network."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        self.head = nn.Linear(64, 23)

    def forward(self, inputs: Tensor, state: None) -> tuple[Tensor, Tensor, None]:
        context = self.body(inputs)
        return self.head(context), context, None


class Lstm(nn.Module):
    """It is the manual's example, which has no `forward_sequence`."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.cell, self.head = nn.LSTMCell(inputs, 48), nn.Linear(48, 23)

    def initial_state(self, rows: int) -> Tensor:
        return torch.zeros(rows, 2, self.cell.hidden_size)

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        output, cell = self.cell(inputs, state.unbind(1))
        return self.head(output), output, torch.stack([output, cell], dim=1)
