"""TorchRL's Gymnasium wrappers: one seat in one game, and in many on the native vector."""

import gymnasium
from gymnasium.vector import AutoresetMode
from torchrl.envs import GymEnv, GymWrapper, check_env_specs

import dackel_agents  # noqa: F401 - It registers the id.

one = GymEnv("dackel/DraufSolo-v0", categorical_action_encoding=True)
# TorchRL refuses Gymnasium's default, in which a game restarts on the step after its end.
vector = gymnasium.make_vec("dackel/DraufSolo-v0", 4, autoreset_mode=AutoresetMode.DISABLED)
many = GymWrapper(vector, categorical_action_encoding=True)
for env in (one, many):
    env.set_seed(0)
    check_env_specs(env)
    # These random actions ignore the mask, so most games are soon forfeited.
    steps = env.rollout(20, break_when_any_done=False)
    print(f"{tuple(steps.shape)} steps, {int(steps['next', 'done'].sum())} games")
    assert steps["next", "reward"].min() == -0.5
