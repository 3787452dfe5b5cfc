"""Policy-space response oracles: Lanctot and others, arXiv 1711.00832, Algorithm 1.

The policy is a population of networks, mixed by the Nash equilibrium of the table of their results
against each other. Each epoch learns a response to that mixture by playing it, and adds it.

The paper has a population for each player. Here both seats share one, since an observation counts
seats from the observer. The paper leaves the oracle open: this one is PPO, and each response
starts from the last.
"""

import copy
import math
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from scipy.optimize import linprog
from torch import Tensor, nn

from dackel_agents import Agent, Transitions, transitions
from dackel_env import Batch, DackelError

from .setup import Setup

Array = np.typing.NDArray[Any]


@dataclass(eq=False)
class Psro:
    setup: Setup
    _: KW_ONLY
    epochs: Annotated[int, Field(ge=1, le=1000, description="best responses that a run learns")] = (
        12
    )
    table_share: Annotated[
        float, Field(gt=0, lt=1, description="the share of decisions spent on the table")
    ] = 0.25
    learning_rate: Annotated[
        float, Field(gt=0, description="Adam's rate, which falls to 0 in each epoch")
    ] = 8e-3
    entropy: Annotated[float, Field(ge=0, description="the response's entropy bonus")] = 0.03
    trace: Annotated[float, Field(ge=0, le=1, description="λ of the returns")] = 0.7
    clip: Annotated[float, Field(gt=0, description="the range of PPO's clipped objective")] = 0.2
    rollout: Annotated[
        int, Field(ge=1, le=2**20, description="decisions between two updates, roughly")
    ] = 16_384
    minibatch: Annotated[int, Field(ge=1, le=2**16, description="rows per gradient step")] = 1024

    def __post_init__(self) -> None:
        if (seats := self.setup.options.num_players) != 2:
            raise DackelError(f"psro needs two seats, not {seats}; set env.num_players to 2")
        self.response = self.setup.new_network()
        trial = self.setup.inputs(Batch(1, self.setup.options).reset(seed=0).observation)
        if not trial.is_cpu or getattr(self.setup.agent(self.response), "has_memory", False):
            raise DackelError("psro needs a network without a memory, and the device cpu")
        self.critic = nn.Linear(self.response(trial, None)[1].shape[1], 1)
        for each in self.critic.parameters():
            nn.init.zeros_(each)
        self.parameters = [*self.response.parameters(), *self.critic.parameters()]
        self.optimizer = torch.optim.Adam(self.parameters, fused=True)
        self.population = [copy.deepcopy(self.response)]
        # `table[i, j]` is the mean reward of member i against j. `weights` is its equilibrium.
        self.table, self.weights = np.zeros((1, 1)), np.ones(1)
        self.decisions = self.games = 0

    @property
    def policy(self) -> dict[nn.Module, float]:
        members = zip(self.population, self.weights.tolist(), strict=True)
        return {network: weight for network, weight in members if weight > 0}

    def iterate(self) -> dict[str, float]:
        self.rng = np.random.default_rng([self.setup.seed, self.decisions])
        decisions, games, epoch = self.decisions, self.games, len(self.population)
        # Every response gets the same number of decisions, and so does every entry of the table.
        per_response = (1 - self.table_share) * self.setup.steps / self.epochs
        per_entry = self.table_share * self.setup.steps / math.comb(self.epochs + 1, 2)
        end = epoch * per_response + math.comb(epoch, 2) * per_entry

        remaining = min(max((end - decisions) / per_response, 0), 1)
        reward = self.respond(self.games_for(min(self.rollout, per_response)), remaining)
        if self.decisions >= end:
            self.admit(copy.deepcopy(self.response), deals=self.games_for(per_entry / 2))
        return {
            "decisions": self.decisions - decisions,
            "games": self.games - games,
            "response_reward": reward,
            "population": len(self.population),
            "support": len(self.policy),
        }

    def games_for(self, decisions: float) -> int:
        """Estimate from the games so far how many it takes to make this many decisions."""
        return math.ceil(decisions * self.games / self.decisions) if self.games else 8

    def admit(self, network: nn.Module, deals: int) -> None:
        """Add a network to the population: play it against every member, and solve the table."""
        newcomer, row = self.setup.agent(network), []
        for member in map(self.setup.agent, self.population):
            # Playing each deal from both seats takes out most of the luck.
            seed = int(self.rng.integers(2**63))
            earned = sum(
                chunk.reward[chunk.seat == seat].sum()
                for seat in (0, 1)
                for chunk in self.play(newcomer, member, seat, deals, seed)
            )
            row.append(earned / (2 * deals))
        self.population.append(network)
        self.table = np.pad(self.table, (0, 1))
        self.table[-1, :-1], self.table[:-1, -1] = row, np.negative(row)
        self.weights = equilibrium_of(self.table)

    def play(
        self, agent: Agent, opponent: Agent, seat: int, games: int, seed: int
    ) -> list[Transitions]:
        batch = Batch(games, self.setup.options, autoreset=False)
        batch.reset(seed=seed)
        chunks = list(transitions(batch, [opponent, agent] if seat else [agent, opponent]))
        self.decisions, self.games = self.decisions + sum(map(len, chunks)), self.games + games
        return chunks

    def respond(self, games: int, remaining: float) -> float:
        """Make one PPO update of the response against the mixture, and return its reward per game.

        `remaining` is the share of the epoch that is left, and scales the learning rate.
        """
        agent, opponent = self.setup.agent(self.response), self.setup.agent(self.policy)
        seat, seed = int(self.rng.integers(2)), int(self.rng.integers(2**63))
        chunks = self.play(agent, opponent, seat, games, seed)

        def column(name: str) -> Array:
            return np.concatenate([getattr(chunk, name)[chunk.seat == seat] for chunk in chunks])

        inputs, reward = self.setup.inputs(column("observation")), column("reward")
        mask, action = torch.from_numpy(column("action_mask")), torch.from_numpy(column("action"))
        with torch.no_grad():
            pieces = map(self.evaluate, inputs.split(self.minibatch), mask.split(self.minibatch))
            log_acted, values = map(torch.cat, zip(*pieces, strict=True))
        returns = returns_of(column("game_seed"), reward, values.numpy(), self.trace)
        advantages = returns - values
        advantages /= advantages.std(correction=0) + 1e-8

        self.optimizer.param_groups[0]["lr"] = self.learning_rate * remaining
        order = torch.from_numpy(self.rng.permutation(len(action)))
        for rows in order.tensor_split(max(round(len(order) / self.minibatch), 1)):
            log_probs, estimates = self.evaluate(inputs[rows], mask[rows])
            ratio = (log_probs - log_acted[rows]).gather(1, action[rows, None])[:, 0].exp()
            clipped = ratio.clamp(1 - self.clip, 1 + self.clip)
            gain = torch.minimum(ratio * advantages[rows], clipped * advantages[rows])
            bonus = -self.entropy * (log_probs.exp() * log_probs).sum(1)
            self.optimizer.zero_grad()
            ((estimates - returns[rows]).square() - gain - bonus).mean().backward()
            nn.utils.clip_grad_norm_(self.parameters, 0.5)
            self.optimizer.step()
        return float(reward.sum() / games)

    def evaluate(self, inputs: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return the response's log-probabilities, with 0 for illegal actions, and its values."""
        logits, context, _ = self.response(inputs, None)
        log_probs = logits.where(mask, -torch.inf).log_softmax(1).where(mask, 0)
        return log_probs, self.critic(context)[:, 0]

    def state_dict(self) -> dict[str, Any]:
        state = {name: getattr(self, name).state_dict() for name in WITH_STATE_DICT}
        state |= {name: getattr(self, name) for name in PLAIN_STATE}
        return state | {"population": [member.state_dict() for member in self.population]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in WITH_STATE_DICT:
            getattr(self, name).load_state_dict(state[name])
        for name in PLAIN_STATE:
            setattr(self, name, state[name])
        self.population = [copy.deepcopy(self.response) for _ in state["population"]]
        for member, weights in zip(self.population, state["population"], strict=True):
            member.load_state_dict(weights)


WITH_STATE_DICT = ("response", "critic", "optimizer")
PLAIN_STATE = ("table", "weights", "decisions", "games")


def equilibrium_of(table: Array) -> Array:
    """Find a mixture that no member beats. It is an equilibrium, as the table is antisymmetric."""
    size = len(table)
    found = linprog(np.zeros(size), table, np.zeros(size), np.ones((1, size)), np.ones(1))
    assert found.x is not None, "every antisymmetric table has such weights"
    weights = np.where(found.x > 1e-9, found.x, 0)
    return np.asarray(weights / weights.sum())


def returns_of(game: Array, reward: Array, values: Array, trace: float) -> Tensor:
    """Return the λ-return of each decision of one seat. The rows must be in the order of play."""
    returns: list[float] = []
    ahead: dict[int, float] = {}
    for key, paid, value in zip(*(x[::-1].tolist() for x in (game, reward, values)), strict=True):
        returns.append(paid + ahead.get(key, 0))
        ahead[key] = trace * returns[-1] + (1 - trace) * value
    return torch.tensor(returns[::-1])
