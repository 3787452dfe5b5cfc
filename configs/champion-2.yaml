# The second stage of `champion-2`, with more games at five seats. Set `init` to the run of
# `champion-2-base`.
seed: 2
steps: 70_000_000
env:
  num_players: 2
  reward: shaped
mix:
  num_players: {2: 2.5, 3: 1.5, 4: 2, 5: 4}
  memory: {average: 7, perfect: 1, sharp: 1, hazy: 1}
network: {width: 96, animal_width: 32}
ppo:
  games: 3072
  rollout: 64
  minibatch: 8192
  learning_rate: [1e-3, 1e-5]
  entropy: [0.004, 0]
  advantage_filter: 0.5
evaluation: {opponent: champion, games: 4000, times: 1}
device: cpu
threads: 1
