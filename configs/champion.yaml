# The second stage of the shipped agent `champion`. It learns when a short look pays:
#   dackel train champion-base --out runs/base
#   dackel train champion --set init=runs/base
seed: 1
steps: 5_000_000
env:
  num_players: 2
  reward: shaped
mix:
  num_players: {2: 5, 3: 1.5, 4: 1.5, 5: 2}
  memory: {average: 7, perfect: 1, sharp: 1, hazy: 1}
opponents: {self: 0.12, bayes: 0.08, trusting: 0.8}
network: {width: 96, animal_width: 32}
ppo:
  games: 2048
  rollout: 64
  minibatch: 2048
  learning_rate: [1.2e-3, 2e-5]
  entropy: [0.01, 0.001]
  gae_lambda: 0.75
evaluation: {opponent: bayes, games: 2000, times: 2}
device: cpu
threads: 1
