"""PPO's whole loss in torch, with its optional terms: the magnet, and a user's own."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.parameter import is_lazy

from dackel_agents._code.blame import blamed, described
from dackel_agents._code.hooks import Hook
from dackel_agents._neural.modules import load_arrays
from dackel_agents._neural.nested import flattened, unflattened
from dackel_env import DackelError

from ..._config.ppo import Ppo
from ..contract import Sections
from .buffer import Buffer, Selection
from .model import Model, masked


class Minibatch:
    """Decisions from the latest rollout, with the current network's outputs for them.

    `log_probs`, `value` and `context` carry gradients.
    """

    def __init__(self, model: Model, buffer: Buffer, selection: Selection) -> None:
        self._column: Callable[[str], Tensor] = lambda name: model.tensor(
            getattr(buffer, name), selection.rows
        )
        evaluated = model.evaluate(buffer, selection)
        self.log_probs, self.probs, self.context, self.value, self.dice_guesses = evaluated
        self.action, self.old_log_prob = self._column("action"), self._column("log_prob")
        self.target = self._column("target")
        self.weight = torch.from_numpy(selection.weight).to(model.device)
        self.advantage = torch.from_numpy(selection.advantage).to(model.device)

    @cached_property
    def inputs(self) -> Tensor:
        return self._column("inputs")

    @cached_property
    def action_mask(self) -> Tensor:
        return self._column("action_mask")

    @cached_property
    def table(self) -> Tensor:
        """The true table at each decision, as int8. `dackel_env.view` names its fields."""
        return self._column("table")

    @cached_property
    def truths(self) -> Tensor:
        return self._column("truths")


class Scheduled(NamedTuple):
    """The current values of the loss's coefficients that follow a schedule."""

    entropy: float
    magnet: float


def ppo_loss(
    batch: Minibatch,
    ppo: Ppo,
    weights: Scheduled,
    reference: Tensor | None = None,
    extra_loss: Callable[[Minibatch], Tensor] | None = None,
) -> dict[str, Tensor]:
    """Return the total as `loss`, with its terms, `approx_kl` and `clip_fraction`.

    `reference` holds the log-probabilities of the magnet's policy, if the run has a magnet.
    """

    def mean(by_row: Tensor) -> Tensor:
        return (batch.weight * by_row).mean()

    log_ratio = batch.log_probs.gather(1, batch.action[:, None])[:, 0] - batch.old_log_prob
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - ppo.clip, 1 + ppo.clip)
    policy_loss = -mean(torch.minimum(batch.advantage * ratio, batch.advantage * clipped))
    value_loss = mean((batch.value - batch.target).square())
    entropy = -mean((batch.probs * batch.log_probs).sum(1))

    loss = policy_loss + ppo.value_loss * value_loss - weights.entropy * entropy
    terms = {"policy_gradient_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
    if reference is not None:
        terms["magnet_kl"] = mean((batch.probs * (batch.log_probs - reference)).sum(1))
        loss = loss + weights.magnet * terms["magnet_kl"]
    if extra_loss:
        terms["extra_loss"] = extra_loss(batch)
        loss = loss + terms["extra_loss"]

    with torch.no_grad():
        terms["approx_kl"] = mean(ratio - 1 - log_ratio)
        terms["clip_fraction"] = mean(ratio != clipped)
    if batch.dice_guesses is not None:
        terms["dice_loss"] = dice_loss(batch.dice_guesses, batch.truths, batch.weight)
        loss = loss + ppo.dice_loss * terms["dice_loss"]
    return {"loss": loss} | terms


def dice_loss(guesses: Tensor, truths: Tensor, weight: Tensor) -> Tensor:
    """Return the side task's loss. Guesses and truths are rows × animals × facts."""
    return functional.binary_cross_entropy_with_logits(
        guesses, truths.float(), weight[:, None, None]
    )


class Magnet:
    """The reference policy of magnetic mirror descent.

    It is a moving average of the learner's weights, or at a rate of 0 the uniform policy.
    """

    def __init__(self, learner: Model, rate: float, new_model: Callable[[], Model]) -> None:
        self._model, self._rate = new_model() if rate else None, rate
        self.restore({"magnet": learner.weights()})

    @torch.no_grad()
    def log_probs(self, batch: Minibatch, buffer: Buffer, selection: Selection) -> Tensor:
        if self._model is None:
            return masked(torch.zeros_like(batch.log_probs), batch.action_mask).log_softmax(-1)
        return self._model.evaluate(buffer, selection).log_probs

    @torch.no_grad()
    def follow(self, learner: Model) -> None:
        """Move the reference's weights towards the learner's by the share `rate`."""
        if self._model is not None:
            ours, theirs = self._model.network, learner.network
            for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
                mine.copy_(mine.lerp(other, self._rate) if mine.requires_grad else other)
            for kept, latest in zip(ours.buffers(), theirs.buffers(), strict=True):
                kept.copy_(latest)

    def state(self) -> Sections:
        return {} if self._model is None else {"magnet": self._model.weights()}

    def restore(self, state: Sections) -> None:
        if self._model is not None:
            load_arrays(self._model.network, state["magnet"], "the magnet")


class ExtraLoss(nn.Module):
    """Wraps the user's `ppo.extra_loss`, and checks what it returns.

    A class is built once, with the network as its argument. If it is a torch module, its parameters
    are trained. If it has a `state_dict`, that is saved with the run.
    """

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

    def state(self) -> Sections:
        if not hasattr(self.term, "state_dict"):
            return {}
        with blamed(f"{self.who}, in state_dict,"):
            state = self.term.state_dict()
            if isinstance(self.term, nn.Module):  # A lazy layer is empty until its first call.
                state = {name: each for name, each in state.items() if not is_lazy(each)}
            return {"loss_state": flattened(state)}

    def restore(self, state: Sections) -> None:
        if "loss_state" in state:
            stored = unflattened(state["loss_state"])
        else:  # Resume files of versions 1 and 2 kept only a module's tensors.
            arrays = state.get("extra_loss", {})
            stored = {name.removeprefix("term."): torch.tensor(x) for name, x in arrays.items()}
            if not stored:
                return
        with blamed(f"{self.who}, in load_state_dict,"):
            if isinstance(self.term, nn.Module) and self.term.state_dict().keys() - stored.keys():
                self.term.load_state_dict(stored, strict=False)
            else:
                self.term.load_state_dict(stored)
