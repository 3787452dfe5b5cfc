# Self-play at two seats. In a minute or two on two cores it draws level with `champion`.
seed: 0
steps: 10_000_000
env:
  num_players: 2
  reward: shaped
network: {animal_width: 32}
ppo: {games: 2048, rollout: 32, minibatch: 2048, advantage_filter: 0.5}
evaluation: {times: 5}
