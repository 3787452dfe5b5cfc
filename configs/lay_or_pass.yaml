# The bare push-your-luck task: fixed looks and no special cards.
seed: 0
steps: 2_000_000
env:
  num_players: 2
  looks: [3, 3]
  specials: [0, 0, 0]
  reward: shaped
