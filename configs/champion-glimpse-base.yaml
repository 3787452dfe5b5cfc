# The first stage of `champion-glimpse`. Set network.gru=0 for a network without memory.
seed: 1
steps: 12_000_000
env:
  num_players: 2
  glimpse: true
  reward: shaped
opponents: {self: 0.4, bayes: 0.4, trusting: 0.2}
network: {width: 64, animal_width: 32, gru: 8}
ppo:
  games: 768
  rollout: 64
  minibatch: 2048
  learning_rate: [6e-3, 5e-5]
  entropy: [0.02, 0.001]
  gae_lambda: 0.8
  dice_loss: 1
evaluation: {opponent: bayes, games: 2000, times: 12}
device: cpu
threads: 1
