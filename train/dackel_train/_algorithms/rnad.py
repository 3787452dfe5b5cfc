"""Regularised Nash dynamics: Perolat and others, "Mastering the Game of Stratego", 2022.

A seat pays for straying from a regularisation policy, and its opponent receives that payment. In
this changed game the replicator dynamics converge, where in the true game they circle. Their fixed
point becomes the next regularisation policy, and the series of these approaches an equilibrium.

The paper's actors lag behind its learner. Here the learner plays its own games, so v-trace's ratios
are all 1, and what remains of it is a λ-return. The paper's final fine-tuning is left out.

`clip` is 10, where the authors' code has 10,000. It applies after a sampled advantage is divided by
its action's probability, so a rare action keeps little more than the sign of its sample. That
biases the update, but it lowers its variance, and learns better in small games.
"""

import copy
import math
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from dackel_agents import Turns
from dackel_env import Batch, DackelError

from .setup import Setup

Array = np.typing.NDArray[Any]


class Moves(NamedTuple):
    """The decisions of some whole games, in the order in which they were made."""

    time: Array
    game: Array
    seat: Array
    observation: Array
    mask: Array
    action: Array
    rewards: Array
    """The reward that each move paid to each seat, as rows × 2."""


@dataclass(eq=False)
class Rnad:
    setup: Setup
    _: KW_ONLY
    regularisation: Annotated[
        float, Field(ge=0, description="η, the price of leaving the regularisation policy")
    ] = 0.05
    phases: Annotated[int, Field(ge=1, description="regularisation policies in a run")] = 20
    threshold: Annotated[
        float, Field(gt=0, description="β, a logit's largest distance from the mean")
    ] = 8.0
    clip: Annotated[float, Field(gt=0, description="the largest advantage that moves a logit")] = (
        10.0
    )
    trace: Annotated[float, Field(ge=0, le=1, description="λ of the returns")] = 0.5
    learning_rate: Annotated[float, Field(gt=0, description="Adam's rate, which falls to 0")] = 8e-3
    averaging: Annotated[
        float, Field(gt=0, le=1, description="how far the target follows per gradient step")
    ] = 0.05
    rollout: Annotated[
        int, Field(ge=1, le=2**20, description="decisions between two updates, roughly")
    ] = 8192
    minibatch: Annotated[int, Field(ge=1, le=2**16, description="rows per gradient step")] = 1024

    def __post_init__(self) -> None:
        if (seats := self.setup.options.num_players) != 2:
            raise DackelError(f"rnad needs two seats, not {seats}; set env.num_players to 2")
        network = self.setup.new_network()
        trial = self.setup.inputs(Batch(1, self.setup.options).reset(seed=0).observation)
        if not trial.is_cpu or getattr(self.setup.agent(network), "has_memory", False):
            raise DackelError("rnad needs a network without a memory, and the device cpu")
        self.learner = WithValue(network, width=network(trial, None)[1].shape[1])
        self.optimizer = torch.optim.Adam(self.learner.parameters(), betas=(0.0, 0.999), fused=True)
        # `target` is a moving average of the learner. `newer` and `older` are the last two
        # regularisation policies.
        self.target, self.newer, self.older = (copy.deepcopy(self.learner) for _ in range(3))
        self.policy = self.target.network
        self.decisions, self.games, self.phase = 0, 8, 0

    def iterate(self) -> dict[str, float]:
        rng = np.random.default_rng([self.setup.seed, self.decisions])
        progress = self.decisions / self.setup.steps
        phase, within = divmod(progress * self.phases, 1)
        if phase > self.phase:
            self.older, self.newer, self.phase = self.newer, copy.deepcopy(self.target), int(phase)

        games = self.games
        moves = self.play(games, seed=int(rng.integers(2**63)))
        self.decisions += (decisions := len(moves.action))
        self.games = math.ceil(games * self.rollout / decisions)

        inputs, mask = self.setup.inputs(moves.observation), torch.from_numpy(moves.mask)
        log_acted, _ = self.learner.evaluate(inputs, mask)
        _, values = self.target.evaluate(inputs, mask)
        # The newer regularisation policy fades in over the first half of a phase.
        log_reference, _ = self.newer.evaluate(inputs, mask)
        if within < 0.5:
            log_reference = self.older.evaluate(inputs, mask)[0].lerp(log_reference, 2 * within)
        divergence = (log_acted.exp() * (log_acted - log_reference)).sum(1)
        payments = self.regularisation * divergence
        returns = torch.from_numpy(returns_of(moves, payments.numpy(), values.numpy(), self.trace))
        # Importance sampling estimates each action's advantage, as 0 for those not taken.
        taken = nn.functional.one_hot(torch.from_numpy(moves.action), mask.shape[1]).bool()
        advantages = ((returns - values)[:, None] / log_acted.exp()).where(taken, 0)

        self.optimizer.param_groups[0]["lr"] = self.learning_rate * max(1 - progress, 0)
        order = torch.from_numpy(rng.permutation(decisions))
        for rows in order.tensor_split(max(round(decisions / self.minibatch), 1)):
            logits, estimates = self.learner(inputs[rows])
            loss = self.neurd_loss(logits, mask[rows], advantages[rows], log_reference[rows])
            self.descend(loss + nn.functional.mse_loss(estimates, returns[rows]))
        return {
            "decisions": decisions,
            "games": games,
            "entropy": -(log_acted.exp() * log_acted).sum(1).mean().item(),
            "divergence": divergence.mean().item(),
            "value_loss": nn.functional.mse_loss(values, returns).item(),
        }

    def play(self, games: int, seed: int) -> Moves:
        agent = self.setup.agent(self.learner.network)
        batch = Batch(games, self.setup.options, autoreset=False)
        step, actions = batch.reset(seed=seed), np.zeros(games, np.int64)
        moves: list[Moves] = []
        while len(rows := np.flatnonzero(step.seat >= 0)):
            time, seat = np.full(len(rows), len(moves)), step.seat[rows]
            seen = step.observation[rows], step.action_mask[rows]
            actions[rows] = agent.act(Turns(*seen, step.uniform[rows], options=batch.options))
            step = batch.step(actions)
            moves.append(Moves(time, rows, seat, *seen, actions[rows], step.rewards[rows]))
        return Moves(*map(np.concatenate, zip(*moves, strict=True)))

    def neurd_loss(
        self, logits: Tensor, mask: Tensor, advantages: Tensor, log_reference: Tensor
    ) -> Tensor:
        """Return the NeuRD loss, which moves each logit by its action's advantage, however rare."""
        centred = logits - (logits * mask).sum(1, keepdim=True) / mask.sum(1, keepdim=True)
        with torch.no_grad():
            log_probs = log_probs_of(logits, mask)
            q = advantages - self.regularisation * (log_probs - log_reference)
            force = (q - (log_probs.exp() * q).sum(1, keepdim=True)).clamp(-self.clip, self.clip)
            may_move = mask & (centred * force.sign() < self.threshold)
        return -(centred * force * may_move).sum(1).mean()

    def descend(self, loss: Tensor) -> None:
        """Take one gradient step, and move the target towards the new weights."""
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        pairs = zip(self.target.parameters(), self.learner.parameters(), strict=True)
        for average, latest in pairs:
            average.data.lerp_(latest.data, self.averaging)

    def state_dict(self) -> dict[str, Any]:
        state = {name: getattr(self, name).state_dict() for name in WITH_STATE_DICT}
        return state | {"counts": [self.decisions, self.games, self.phase]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in WITH_STATE_DICT:
            getattr(self, name).load_state_dict(state[name])
        self.decisions, self.games, self.phase = state["counts"]


WITH_STATE_DICT = ("learner", "target", "newer", "older", "optimizer")


def returns_of(moves: Moves, payments: Array, values: Array, trace: float) -> Array:
    """Return each move's λ-return in the regularised game, where the mover pays its opponent."""
    returns = np.empty(len(values), np.float32)
    # For each game and seat, this is the return from the current move on.
    ahead = np.zeros((moves.game.max() + 1, 2))
    for rows in np.split(np.arange(len(values)), np.flatnonzero(np.diff(moves.time)) + 1)[::-1]:
        game, seat = moves.game[rows], moves.seat[rows]
        ahead[game] += moves.rewards[rows]
        ahead[game, 1 - seat] += payments[rows]
        returns[rows] = ahead[game, seat] - payments[rows]
        ahead[game, seat] = trace * returns[rows] + (1 - trace) * values[rows]
    return returns


def log_probs_of(logits: Tensor, mask: Tensor) -> Tensor:
    """Return log-probabilities, with 0 for illegal actions so that they drop out of any sum."""
    return logits.where(mask, -torch.inf).log_softmax(1).where(mask, 0)


class WithValue(nn.Module):
    """A policy network with a linear value head on its context."""

    def __init__(self, network: nn.Module, width: int) -> None:
        super().__init__()
        self.network = network
        self.weight, self.bias = nn.Parameter(torch.zeros(width)), nn.Parameter(torch.zeros(()))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        logits, context, _ = self.network(inputs, None)
        return logits, context @ self.weight + self.bias

    @torch.no_grad()
    def evaluate(self, inputs: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return log-probabilities and values, computed in pieces that fit the CPU's cache."""
        logits, values = map(torch.cat, zip(*map(self, inputs.split(1024)), strict=True))
        return log_probs_of(logits, mask), values
