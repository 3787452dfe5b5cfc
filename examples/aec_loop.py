"""The plain PettingZoo loop: random moves in seat 0, and `racer` in the others."""

import dackel_agents
import dackel_env

env = dackel_env.env(num_players=3, render_mode="ansi")
racers = {agent: dackel_agents.load("racer") for agent in env.possible_agents[1:]}
payoffs = dict.fromkeys(env.possible_agents, 0.0)

env.reset(seed=7)
env.action_space("player_0").seed(7)
for agent in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    payoffs[agent] += reward
    if terminated or truncated:
        env.step(None)
    elif agent in racers:
        env.step(dackel_agents.choose(racers[agent], env))
    else:
        env.step(env.action_space(agent).sample(observation["action_mask"]))

print(env.render())
print(payoffs)
assert payoffs["player_0"] < 0 < max(payoffs.values())
