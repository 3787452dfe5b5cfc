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
UPDATES, CAPACITY, MINIBATCH, DISCOUNT = 20_000 if IS_FULL else 100, 100_000, 256, 0.95
ACTIONS = len(dackel_env.Action)


def inputs_of(observation):
    """The seat's view, and the chance that each animal's next card finds a die."""
    parts = dackel_env.features(observation), 4 * dackel_env.beliefs(observation) - 2
    return torch.from_numpy(np.concatenate(parts, axis=1, dtype=np.float32))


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
    size = inputs_of(batch.reset(seed=0).observation).shape[1]
    hidden = nn.Linear(size, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU()
    network = nn.Sequential(*hidden, nn.Linear(64, ACTIONS))
    agent, optimizer = Dqn(network, 1.0), torch.optim.Adam(network.parameters(), 5e-4, fused=True)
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
