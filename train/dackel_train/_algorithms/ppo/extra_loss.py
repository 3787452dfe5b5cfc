"""A researcher's own term of the loss."""

from typing import Any

from torch import Tensor, nn

from dackel_agents._code.blame import blamed, described
from dackel_agents._code.hooks import Hook
from dackel_env import DackelError

from .loss import Minibatch


class ExtraLoss(nn.Module):
    """A class is built once, with the network. If it is a module, it is trained and saved too."""

    def __init__(self, hook: Hook, network: nn.Module) -> None:
        super().__init__()
        self.who = f"ppo.extra_loss {hook}"
        term: Any = hook.load()
        if isinstance(term, type):
            with blamed(f"{self.who}, built with the network,", building=True), hook.code.entered():
                term = term(network)
        self.term = term

    def forward(self, batch: Minibatch) -> Tensor:
        with blamed(self.who):
            loss = self.term(batch)
        if not isinstance(loss, Tensor) or loss.numel() != 1 or not loss.is_floating_point():
            raise DackelError(
                f"{self.who} returned {described(loss)}; "
                "expected a tensor of one number, such as a mean"
            )
        if not loss.isfinite() and batch.log_probs.isfinite().all():
            raise DackelError(f"{self.who} returned {loss.item()}; expected a finite number")
        return loss.reshape(())
