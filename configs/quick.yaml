# Self-play at two seats. In about 20 seconds on two cores it draws level with `champion`.
seed: 0
steps: 4_800_000
env:
  num_players: 2
  reward: shaped
ppo:
  games: 2048
  rollout: 32
  minibatch: 3072
  optimizer: muon
  learning_rate: [0.026, 1e-4]
  # With a smaller bonus, some seeds give up the special cards before they have learned to use them.
  entropy: [0.04, 0.001]
  gae_lambda: 0.6
  advantage_filter: 0.6
evaluation: {times: 5}
