# For `dackel sweep`: how large should a constant entropy bonus be?
base:
  steps: 500_000
  env: {num_players: 2, reward: shaped}
  evaluation: {opponent: racer, games: 2000, times: 4}
  threads: 1
grid:
  ppo.entropy: [0, 0.01, 0.05, 0.2]
seeds: [0, 1, 2, 3, 4]
