# For `dackel tournament --config ladder`: the ladder at two seats.
agents: [random, trusting, racer, bayes, champion, champion-2]
games: 8000
env:
  num_players: 2
