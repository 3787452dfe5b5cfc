"""Duelling double DQN by self-play, as a learner of your own.

usage: python examples/self_play_dqn.py [--full]

In a config it is `algorithm: examples/self_play_dqn.py:Dqn`.
"""

import copy
import sys
import tempfile

import numpy as np
import torch
from torch import nn

import dackel_agents
import dackel_env
import dackel_train

COLUMNS = "observation", "action_mask", "action", "reward", "next_observation", "next_action_mask"
CAPACITY, MINIBATCH = 50_000, 512


class Values(nn.Module):
    """Q is a state's value plus the logits times a temperature, so the best action is likeliest."""

    def __init__(self, setup, temperature):
        super().__init__()
        self.temperature = temperature
        self.policy = setup.new_network()
        trial = setup.inputs(dackel_env.Batch(1, setup.options).reset(seed=0).observation)
        self.value = nn.Linear(self.policy(trial, None)[1].shape[1], 1)

    def forward(self, inputs, mask):
        logits, context, _ = self.policy(inputs, None)
        logits = logits.masked_fill(~mask, -1e9)
        return self.value(context) + self.temperature * (logits - logits.amax(1, keepdim=True))


class Dqn:
    def __init__(self, setup, games=128, rate=5e-3, temperature=0.01, discount=0.95):
        self.setup, self.games, self.rate, self.discount = setup, games, rate, discount
        self.values, self.replay, self.decisions = Values(setup, temperature), {}, 0
        self.optimizer = torch.optim.Adam(self.values.parameters(), fused=True)
        self.policy = self.values.policy

    def iterate(self):
        """The run seeds torch before each call, so a resumed run draws the same numbers."""
        batch = dackel_env.Batch(self.games, self.setup.options, autoreset=False)
        batch.reset(seed=torch.randint(2**62, ()).item())
        agents = [self.setup.agent(self.policy)] * batch.options.num_players
        chunks = list(dackel_agents.transitions(batch, agents))
        for name in COLUMNS:
            new = torch.from_numpy(np.concatenate([getattr(chunk, name) for chunk in chunks]))
            self.replay[name] = torch.cat([self.replay.get(name, new[:0]), new])[-CAPACITY:]

        remaining = 1 - self.decisions / self.setup.steps
        self.optimizer.param_groups[0]["lr"] = self.rate * remaining
        target = copy.deepcopy(self.values)
        for _ in range(1 + len(new) // MINIBATCH):
            rows = torch.randint(len(self.replay["action"]), (MINIBATCH,))
            loss = self.loss(target, *(self.replay[name][rows] for name in COLUMNS))
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        self.decisions += len(new)
        return {"decisions": len(new), "games": self.games, "loss": loss.item()}

    def loss(self, target, observation, mask, action, reward, following, next_mask):
        inputs, following = (self.setup.inputs(x.numpy()) for x in (observation, following))
        with torch.no_grad():
            best = self.values(following, next_mask).argmax(1, keepdim=True)
            ahead = target(following, next_mask).gather(1, best)[:, 0] * next_mask.any(1)
        taken = self.values(inputs, mask).gather(1, action[:, None])[:, 0]
        return nn.functional.mse_loss(taken, reward.float() + self.discount * ahead)

    def state_dict(self):
        state = {"values": self.values.state_dict(), "optimizer": self.optimizer.state_dict()}
        return state | {"replay": self.replay, "decisions": self.decisions}

    def load_state_dict(self, state):
        self.values.load_state_dict(state["values"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.replay, self.decisions = state["replay"], state["decisions"]


if __name__ == "__main__":
    is_full = "--full" in sys.argv
    config = {
        "steps": 1_000_000 if is_full else 20_000,
        "algorithm": f"{__file__}:Dqn",
        "env": {"num_players": 2, "reward": "shaped"},
        "evaluation": {"games": 200, "times": 4},
        "threads": 1,
    }
    with tempfile.TemporaryDirectory() as folder:
        agent = {"dqn": dackel_train.train(config, folder, progress=True)}
        for field in ("random", "trusting"):
            games = 4000 if is_full else 100
            result = dackel_agents.tournament(agent, field=field, games=games, num_players=2)
            print(f"Against {field} it wins {result.summary['agents'][0]['win_share']:.1%}.")
