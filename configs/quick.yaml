# Self-play at two seats, in about two minutes on two cores.
seed: 0
steps: 2_500_000
env:
  num_players: 2
  reward: shaped
