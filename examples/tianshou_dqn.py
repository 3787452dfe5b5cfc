"""Tianshou's PettingZoo wrapper: collect masked games and take a DQN step."""

import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

import dackel_env

torch.manual_seed(0)
np.random.seed(0)  # noqa: NPY002 - Tianshou explores with NumPy's global generator.


def make():
    game = dackel_env.env(num_players=2, reward="shaped", max_rounds=5)
    return PettingZooEnv(dackel_env.FeaturesWrapper(game))


def learner(env):
    network = Net(state_shape=330, action_shape=len(dackel_env.Action), hidden_sizes=[64])
    policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.2)
    return DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3))


env = make()
learners = [learner(env) for _ in env.agents]
algorithm = MultiAgentOffPolicyAlgorithm(algorithms=learners, env=env)
buffer = VectorReplayBuffer(4000, 4)
collector = Collector(algorithm, DummyVectorEnv([make] * 4), buffer, exploration_noise=True)
collector.reset(gym_reset_kwargs={"seed": 0})

before = torch.nn.utils.parameters_to_vector(learners[0].policy.parameters()).clone()
with policy_within_training_step(algorithm.policy):
    collected = collector.collect(n_episode=8)
    algorithm.update(buffer, sample_size=128)

print(f"{collected.n_collected_episodes} games, {collected.n_collected_steps} decisions")
assert not before.equal(torch.nn.utils.parameters_to_vector(learners[0].policy.parameters()))
