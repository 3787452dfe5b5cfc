# The best network without a memory that we have trained on the printed game in glimpse mode.
# Its greedy play against `trusting` is the score 0 of the memory benchmark's task `printed`.
seed: 0
steps: 50_000_000
env: {num_players: 2, glimpse: true, reward: shaped}
opponents: trusting
network: {width: 96, animal_width: 32}
ppo:
  games: 2048
  rollout: 32
  minibatch: 4096
  optimizer: muon
  learning_rate: [0.01, 5e-5]
  entropy: [0.05, 0.0005]
  gae_lambda: 0.8
  advantage_filter: 0.6
evaluation: {games: 4000, times: 5}
threads: 1
