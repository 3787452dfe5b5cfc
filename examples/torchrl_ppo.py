"""TorchRL's PettingZoo wrapper: collect masked games and take a PPO step."""

import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

import dackel_env

torch.manual_seed(0)
game = dackel_env.FeaturesWrapper(dackel_env.env(num_players=2, reward="shaped", max_rounds=5))
seats = {"seats": game.possible_agents}
env = PettingZooWrapper(game, group_map=seats, use_mask=True, categorical_actions=True, seed=0)
observation = ("seats", "observation", "observation")


def head(outputs, key):
    layers = nn.Sequential(nn.Linear(330, 64), nn.Tanh(), nn.Linear(64, outputs))
    return TensorDictModule(layers, [observation], [("seats", key)])


actor = ProbabilisticActor(
    head(len(dackel_env.Action), "logits"),
    in_keys={"logits": ("seats", "logits"), "mask": ("seats", "action_mask")},
    out_keys=[("seats", "action")],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
with torch.no_grad():
    steps = env.rollout(400, actor, break_when_any_done=False)

# Each seat's return counts the rewards of all turns. Only the seat to move is trained on.
rewards, done = steps["next", "seats", "reward"], steps["next", "done"]
returns = rewards.clone()
for time in reversed(range(len(steps) - 1)):
    returns[time] += returns[time + 1] * ~done[time]
steps["seats", "advantage"], steps["seats", "value_target"] = returns, returns
decisions = steps.select("seats").exclude(("seats", "info"))["seats"][steps["seats", "mask"]]
minibatch = type(steps)({"seats": decisions}, decisions.batch_size)

loss = ClipPPOLoss(actor, head(1, "value"))
keys = {"action": "action", "sample_log_prob": "action_log_prob", "value": "value"}
keys |= {"advantage": "advantage", "value_target": "value_target"}
loss.set_keys(**{role: ("seats", key) for role, key in keys.items()})
optimizer = torch.optim.Adam(loss.parameters(), 1e-4)
before = loss(minibatch)
(before["loss_objective"] + before["loss_critic"]).backward()
optimizer.step()

print(f"{int(done.sum())} games, {len(minibatch)} decisions")
assert done.any()
assert loss(minibatch)["loss_objective"] < before["loss_objective"]
