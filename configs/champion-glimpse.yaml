# The second stage of the shipped agent `champion-glimpse`:
#   dackel train champion-glimpse-base --out runs/glimpse
#   dackel train champion-glimpse --set init=runs/glimpse
seed: 1
steps: 3_000_000
env:
  num_players: 2
  glimpse: true
  reward: shaped
opponents: {self: 0.12, bayes: 0.08, trusting: 0.8}
network: {width: 64, animal_width: 32, gru: 8}
ppo:
  games: 1024
  rollout: 64
  minibatch: 2048
  learning_rate: [1.2e-3, 2e-5]
  entropy: [0.01, 0.001]
  gae_lambda: 0.8
  dice_loss: 0.3
evaluation: {opponent: bayes, games: 2000, times: 1}
device: cpu
threads: 1
