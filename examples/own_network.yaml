# Glimpse mode shows each die only in the tick in which it is noticed, so a network must remember.
steps: 1_000_000
env: {num_players: 2, glimpse: true, reward: shaped}
network:
  kind: own_network.py:Tally
  inputs: own_network.py:by_animal
  options: {hidden: 8}
ppo: {games: 256, rollout: 32, learning_rate: [1e-2, 1e-4]}
evaluation: {games: 200, times: 4}
threads: 1
