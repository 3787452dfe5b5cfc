# For `dackel tournament --config ladder`: the ladder at two seats.
agents: [random, trusting, racer, bayes, champion]
games: 8000
env:
  num_players: 2
