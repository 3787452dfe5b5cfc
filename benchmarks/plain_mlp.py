"""A researcher's network of about the default one's size, which has to run through torch."""

from torch import Tensor, nn


class Mlp(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        self.head = nn.Linear(64, 23)

    def forward(self, inputs: Tensor, state: None) -> tuple[Tensor, Tensor, None]:
        context = self.body(inputs)
        return self.head(context), context, None
