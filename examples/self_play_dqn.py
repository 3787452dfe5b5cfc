"""Double DQN by self-play. `transitions` gives each seat its rewards and its next observation.

usage: python examples/self_play_dqn.py [--full]
"""

import copy
import itertools
import sys

import numpy as np
import torch
from torch import nn

import dackel_agents
import dackel_env

IS_FULL = "--full" in sys.argv
UPDATES, CAPACITY, MINIBATCH, DISCOUNT = 10_000 if IS_FULL else 100, 100_000, 256, 0.9


def inputs_of(observation):
    """Rows × 9 × 6: each animal's chance to find a die and its cards, and a little of the round."""
    view = dackel_env.view(observation)
    mine = view["laid"][:, 0]
    table = mine.sum(1) / 4, view["phase"] < dackel_env.Phase.LAYING, view["specials"][:, 2] > 0
    figures = 4 * dackel_env.beliefs(observation) - 2, view["hand"] > 0, mine
    figures = np.broadcast_arrays(*figures, *(each[:, None] for each in table))
    return torch.from_numpy(np.stack(figures, axis=-1, dtype=np.float32))


class Values(nn.Module):
    def __init__(self):
        super().__init__()
        self.read = nn.Sequential(nn.Linear(6, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU())
        self.lay_and_hide, self.others = nn.Linear(32, 2), nn.Linear(32, 1 + 5)

    def forward(self, inputs):
        animals = self.read(inputs)
        base, others = self.others(animals.mean(1)).split([1, 5], dim=1)
        return base + torch.cat([self.lay_and_hide(animals).mT.flatten(1), others], dim=1)


def best_legal(values, mask):
    return values.masked_fill(~torch.as_tensor(mask), -torch.inf).argmax(1)


class Dqn:
    def __init__(self, network, epsilon):
        self.network, self.epsilon = network, epsilon

    @torch.no_grad()
    def act(self, turns):
        actions = best_legal(self.network(inputs_of(turns.observation)), turns.action_mask).numpy()
        for row in np.flatnonzero(turns.uniform < self.epsilon):
            legal = np.flatnonzero(turns.action_mask[row])
            actions[row] = legal[int(turns.uniform[row] / self.epsilon * len(legal))]
        return actions


def loss_of(network, target, inputs, action, reward, following, mask, terminated):
    with torch.no_grad():
        best = best_legal(network(following), mask)[:, None]
        wanted = reward + DISCOUNT * ~terminated * target(following).gather(1, best)[:, 0]
    return nn.functional.mse_loss(network(inputs).gather(1, action[:, None])[:, 0], wanted.float())


def train():
    batch = dackel_env.Batch(128, num_players=2, reward="shaped", max_rounds=40)
    batch.reset(seed=0)
    network = Values()
    agent, optimizer = Dqn(network, 1.0), torch.optim.Adam(network.parameters(), 2e-3, fused=True)
    replay, seen = [], 0
    chunks = dackel_agents.transitions(batch, [agent, agent])
    for update, chunk in enumerate(itertools.islice(chunks, UPDATES)):
        columns = inputs_of(chunk.observation), chunk.action, chunk.reward
        columns += inputs_of(chunk.next_observation), chunk.next_action_mask, chunk.terminated
        columns = [torch.as_tensor(column) for column in columns]
        replay = replay or [column.new_empty(CAPACITY, *column.shape[1:]) for column in columns]
        for stored, column in zip(replay, columns, strict=True):
            stored[torch.arange(seen, seen + len(chunk)) % CAPACITY] = column
        seen += len(chunk)
        if update % 200 == 0:
            target = copy.deepcopy(network)
        rows = torch.randint(min(seen, CAPACITY), (MINIBATCH,))
        optimizer.zero_grad()
        loss_of(network, target, *(stored[rows] for stored in replay)).backward()
        optimizer.step()
        agent.epsilon = max(0.05, 1 - 5 * update / UPDATES)
    return network


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network, games = train(), 4000 if IS_FULL else 100
    trained = {"dqn": lambda: Dqn(network, epsilon=0.0)}
    for field in ("random", "trusting"):
        result = dackel_agents.tournament(trained, field=field, games=games, num_players=2)
        print(f"Against {field} it wins {result.summary['agents'][0]['win_share']:.1%}.")
