# The first stage of `champion-2`: self-play alone, at all seat counts and memory profiles.
seed: 1
steps: 360_000_000
env:
  num_players: 2
  reward: shaped
mix:
  num_players: {2: 3, 3: 2.5, 4: 2.25, 5: 2.25}
  memory: {average: 7, perfect: 1, sharp: 1, hazy: 1}
network: {width: 96, animal_width: 32}
ppo:
  games: 3072
  rollout: 64
  minibatch: 4096
  learning_rate: [3e-3, 1e-5]
  entropy: [0.02, 0.001]
  advantage_filter: 0.5
evaluation: {opponent: champion, games: 4000, times: 18}
device: cpu
threads: 1
