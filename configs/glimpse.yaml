# The printed game at two seats, learned from glimpses by a general memory on raw inputs.
seed: 0
steps: 6_000_000
env: {num_players: 2, glimpse: true, reward: shaped}
opponents: trusting
network: {kind: gru, inputs: raw, standardize: true, width: 96}
ppo:
  games: 512
  optimizer: muon
  learning_rate: [6e-3, 2e-4]
  entropy: [0.03, 0.003]
  # Without this side task, the network does not learn to add up its glimpses.
  dice_loss: 3
evaluation: {games: 2000, times: 6}
threads: 1
