"""Recurrent duelling DQN by self-play, as a learner of your own. It learns `memory-easy`.

usage: python examples/self_play_dqn.py [--full]

In a config it is `algorithm: examples/self_play_dqn.py:Dqn`, with any network.
"""

import sys
import tempfile

import torch
from torch import nn

import dackel_agents
import dackel_env
import dackel_train

COLUMNS = "observation", "action_mask", "action", "reward", "valid"
# The replay keeps the episodes of this many iterations. Each update takes a share of one of them.
KEPT, UPDATES, SHARE = 2, 12, 1 / 8
# This is the λ of the returns. At 0, each target would look only one decision ahead.
TRACE = 0.7


class Values(nn.Module):
    """The action values are the logits times a temperature, so the best action is the likeliest."""

    def __init__(self, setup, temperature):
        super().__init__()
        self.temperature = temperature
        self.policy = setup.new_network()
        trial = setup.inputs(dackel_env.Batch(1, setup.options).reset(seed=0).observation)
        self.value = nn.Linear(self.unroll(trial[None])[1].shape[-1], 1)

    def unroll(self, inputs):
        """Return the logits and contexts of whole episodes. All arrays are episodes × time."""
        has_memory = hasattr(self.policy, "initial_state")
        state = self.policy.initial_state(len(inputs)) if has_memory else None
        all_logits, contexts = [], []
        for step in inputs.unbind(1):
            logits, context, state = self.policy(step, state)
            all_logits.append(logits)
            contexts.append(context)
        return torch.stack(all_logits, 1), torch.stack(contexts, 1)

    def forward(self, inputs, mask, action):
        """Return the value of the best action, and that of the given one."""
        logits, context = self.unroll(inputs)
        mean = (logits * mask).sum(2, keepdim=True) / mask.sum(2, keepdim=True).clamp(min=1)
        values = self.temperature * (self.value(context) + logits - mean)
        return values.masked_fill(~mask, -1e9).amax(2), values.gather(2, action[..., None])[..., 0]


class Dqn:
    def __init__(self, setup, games=1024, rate=3e-3, temperature=0.1, discount=1.0):
        self.setup, self.games, self.rate, self.discount = setup, games, rate, discount
        self.values, self.replay, self.decisions = Values(setup, temperature), [], 0
        self.optimizer = torch.optim.Adam(self.values.parameters(), fused=True)
        self.policy = self.values.policy

    def iterate(self):
        """The run seeds torch before each call, so a resumed run draws the same numbers."""
        batch = dackel_env.Batch(self.games, self.setup.options, autoreset=False)
        batch.reset(seed=torch.randint(2**62, ()).item())
        agents = [self.setup.agent(self.policy)] * batch.options.num_players
        played = dackel_agents.episodes(batch, agents)
        newest = [torch.from_numpy(getattr(played, name)) for name in COLUMNS]
        self.replay = [*self.replay, newest][-KEPT:]

        remaining = 1 - self.decisions / self.setup.steps
        self.optimizer.param_groups[0]["lr"] = self.rate * remaining
        for number in torch.randint(len(self.replay), (UPDATES,)):
            chosen = torch.randperm(len(played))[: max(1, int(SHARE * len(played)))]
            loss = self.loss(*(column[chosen] for column in self.replay[number]))
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        decisions = int(played.valid.sum())
        self.decisions += decisions
        return {"decisions": decisions, "games": self.games, "loss": loss.item()}

    def loss(self, observation, mask, action, reward, valid):
        """Return the squared error against the returns of Q(λ), which need no target network."""
        inputs = self.setup.inputs(observation.flatten(0, 1).numpy()).unflatten(0, valid.shape)
        best, taken = self.values(inputs, mask, action)
        with torch.no_grad():
            returns, ahead = torch.zeros_like(best), 0
            for time in reversed(range(valid.shape[1])):
                returns[:, time] = reward[:, time] + self.discount * ahead
                surprise = returns[:, time] - taken[:, time]
                ahead = valid[:, time] * (best[:, time] + TRACE * surprise)
        return nn.functional.mse_loss(taken[valid], returns[valid])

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
        "steps": 2_000_000 if is_full else 20_000,
        "algorithm": f"{__file__}:Dqn",
        "env": {"preset": "memory-easy"},
        "network": {"kind": "lstm", "inputs": "raw", "standardize": True, "width": 48},
        "evaluation": {"times": 4},
        "threads": 1,
    }
    with tempfile.TemporaryDirectory() as folder:
        agent = {"dqn": dackel_train.train(config, folder, progress=True)}
        games = 20_000 if is_full else 100
        result = dackel_agents.tournament(
            agent, field="trusting", games=games, preset="memory-easy"
        )
    share = result.summary["agents"][0]["win_share"]
    # The memory benchmark's marks on this task are the win shares 18.1% and 62.5%.
    score = (share - 0.181) / (0.625 - 0.181)
    print(f"Against trusting it wins {share:.1%}, which is a score of {score:.2f}.")
    if is_full:
        assert score > 0.5
