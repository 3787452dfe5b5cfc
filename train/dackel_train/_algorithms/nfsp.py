"""Neural fictitious self-play: Heinrich and Silver, arXiv 1603.01121, Algorithm 1.

A Q-network learns a best response from everybody's play. The policy learns to imitate all the
responses that there have been, and it is this average that approaches an equilibrium.

The paper has two networks for each player. Here all seats share two, since an observation counts
seats from the observer.
"""

import copy
import math
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from dackel_agents import Agent, Turns, load, mixture, transitions
from dackel_env import Batch, DackelError

from .setup import Setup

Array = np.typing.NDArray[Any]


@dataclass(eq=False)
class Nfsp:
    setup: Setup
    _: KW_ONLY
    anticipation: Annotated[
        float, Field(gt=0, le=1, description="η, how often a seat plays its best response")
    ] = 0.1
    exploration: Annotated[
        float, Field(ge=0, le=1, description="the response's ε, which falls to 0")
    ] = 0.1
    learning_rate: Annotated[float, Field(gt=0, description="Adam's rate, which falls to 0")] = 8e-3
    replay: Annotated[
        int, Field(ge=1, le=10**8, description="the latest transitions that are kept")
    ] = 50_000
    reservoir: Annotated[
        int, Field(ge=1, le=10**8, description="the response's moves that are kept")
    ] = 200_000
    rollout: Annotated[
        int, Field(ge=1, le=2**20, description="decisions between two updates, roughly")
    ] = 8192
    minibatch: Annotated[int, Field(ge=1, le=2**16, description="rows per gradient step")] = 512
    reuse: Annotated[
        float, Field(gt=0, le=100, description="rows that each network learns from, per decision")
    ] = 0.5

    def __post_init__(self) -> None:
        self.policy, self.q = self.setup.new_network(), self.setup.new_network()
        trial = self.setup.inputs(Batch(1, self.setup.options).reset(seed=0).observation)
        if not trial.is_cpu or getattr(self.setup.agent(self.q), "has_memory", False):
            raise DackelError("nfsp needs a network without a memory, and the device cpu")
        self.optimizer = torch.optim.Adam(
            [*self.policy.parameters(), *self.q.parameters()], fused=True
        )
        self.transitions, self.responses = ReplayBuffer(self.replay), ReplayBuffer(self.reservoir)
        self.decisions, self.games = 0, 8

    def iterate(self) -> dict[str, float]:
        self.rng = np.random.default_rng([self.setup.seed, self.decisions])
        remaining = max(1 - self.decisions / self.setup.steps, 0)
        games = self.games
        decisions = self.play(games, self.exploration * remaining)
        self.decisions += decisions
        self.games = math.ceil(games * self.rollout / decisions)

        target, losses = copy.deepcopy(self.q), []
        self.optimizer.param_groups[0]["lr"] = self.learning_rate * remaining
        for _ in range(math.ceil(self.reuse * decisions / self.minibatch)):
            q_loss, policy_loss = self.q_loss(target), self.policy_loss()
            self.optimizer.zero_grad()
            (q_loss + policy_loss).backward()
            self.optimizer.step()
            losses.append((q_loss.item(), policy_loss.item()))
        means = zip(("q_loss", "policy_loss"), np.mean(losses, 0).tolist(), strict=True)
        return {"decisions": decisions, "games": games, **dict(means)}

    def play(self, games: int, exploration: float) -> int:
        """Play whole games into both buffers, and return the number of decisions.

        For a whole game, each seat follows either the best response or the average policy.
        """
        response = EpsilonGreedy(self.setup.agent(self.q, greedy=True), exploration, self.rng)
        average = self.setup.agent(self.policy)
        player = mixture({response: self.anticipation, average: 1 - self.anticipation})
        batch = Batch(games, self.setup.options, autoreset=False)
        batch.reset(seed=int(self.rng.integers(2**63)))
        before = self.transitions.seen
        for chunk in transitions(batch, [player] * batch.options.num_players):
            self.transitions.replace_oldest(
                observation=chunk.observation,
                action=chunk.action,
                reward=chunk.reward.astype(np.float32),
                next_observation=chunk.next_observation,
                next_mask=chunk.next_action_mask,
            )
        for turns, action in response.moves:
            self.responses.keep_a_sample(
                self.rng, observation=turns.observation, mask=turns.action_mask, action=action
            )
        return self.transitions.seen - before

    def q_loss(self, target: nn.Module) -> Tensor:
        """Return the mean squared error of Q(s, a) from r + max Q'(s', ·), with Q' the target."""
        rows = self.transitions.draw(self.rng, self.minibatch)
        wanted, goes_on = rows["reward"], rows["next_mask"].any(1)
        if goes_on.any():
            with torch.no_grad():
                following = self.outputs(target, rows["next_observation"][goes_on])
            wanted[goes_on] += following.where(rows["next_mask"][goes_on], -torch.inf).amax(1)
        values = self.outputs(self.q, rows["observation"]).gather(1, rows["action"][:, None])
        return nn.functional.mse_loss(values[:, 0], wanted)

    def policy_loss(self) -> Tensor:
        """Return the policy's cross-entropy on a sample of the moves of past best responses."""
        if not self.responses.seen:
            return torch.zeros(())
        rows = self.responses.draw(self.rng, self.minibatch)
        logits = self.outputs(self.policy, rows["observation"]).where(rows["mask"], -torch.inf)
        return nn.functional.cross_entropy(logits, rows["action"])

    def outputs(self, network: nn.Module, observation: Tensor) -> Tensor:
        outputs: Tensor = network(self.setup.inputs(observation.numpy()), None)[0]
        return outputs

    def state_dict(self) -> dict[str, Any]:
        state = {name: getattr(self, name).state_dict() for name in WITH_STATE_DICT}
        return state | {"decisions": self.decisions, "games": self.games}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in WITH_STATE_DICT:
            getattr(self, name).load_state_dict(state[name])
        self.decisions, self.games = state["decisions"], state["games"]


WITH_STATE_DICT = ("policy", "q", "optimizer", "transitions", "responses")


class EpsilonGreedy:
    """An agent that moves at random with probability ε and else greedily, and records its moves."""

    def __init__(self, greedy: Agent, epsilon: float, rng: np.random.Generator) -> None:
        self.greedy, self.random, self.epsilon, self.rng = greedy, load("random"), epsilon, rng
        self.moves: list[tuple[Turns, Array]] = []

    def act(self, turns: Turns) -> Array:
        explores = self.rng.random(len(turns)) < self.epsilon
        action: Array = np.where(explores, self.random.act(turns), self.greedy.act(turns))
        self.moves.append((turns, action))
        return action


class ReplayBuffer:
    """A table of named columns that keeps at most `capacity` of the rows that it is given."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.seen = capacity, 0
        self.columns: dict[str, Array] = {}

    def replace_oldest(self, **rows: Array) -> None:
        self.write(self.numbers(rows) % self.capacity, rows)

    def keep_a_sample(self, rng: np.random.Generator, **rows: Array) -> None:
        """Add rows by reservoir sampling, so that every row so far is equally likely to be kept."""
        numbers = self.numbers(rows)
        self.write(np.where(numbers < self.capacity, numbers, rng.integers(numbers + 1)), rows)

    def numbers(self, rows: dict[str, Array]) -> Array:
        """Return the serial numbers that these new rows get among all rows so far."""
        return np.arange(self.seen, self.seen + len(rows["action"]))

    def write(self, places: Array, rows: dict[str, Array]) -> None:
        kept = places < self.capacity
        for name, values in rows.items():
            if name not in self.columns:
                self.columns[name] = np.empty((self.capacity, *values.shape[1:]), values.dtype)
            self.columns[name][places[kept]] = values[kept]
        self.seen += len(places)

    def draw(self, rng: np.random.Generator, count: int) -> dict[str, Tensor]:
        rows = rng.integers(min(self.seen, self.capacity), size=count)
        return {name: torch.from_numpy(each.take(rows, 0)) for name, each in self.columns.items()}

    def state_dict(self) -> dict[str, Any]:
        columns = {name: each[: self.seen] for name, each in self.columns.items()}
        return {"seen": self.seen, "columns": columns}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.write(np.arange(min(state["seen"], self.capacity)), state["columns"])
        self.seen = state["seen"]
