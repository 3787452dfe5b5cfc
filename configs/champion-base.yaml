# The first stage of the shipped agent `champion`. It never meets `racer`, which stays a fair test.
seed: 1
steps: 44_000_000
env:
  num_players: 2
  reward: shaped
mix:
  num_players: {2: 2, 3: 2.5, 4: 2.5, 5: 3}
  memory: {average: 7, perfect: 1, sharp: 1, hazy: 1}
opponents: {self: 0.5, bayes: 0.35, trusting: 0.15}
network: {width: 96, animal_width: 32}
ppo:
  games: 2048
  rollout: 64
  minibatch: 2048
  learning_rate: [4e-3, 2e-5]
  entropy: [0.02, 0.001]
  gae_lambda: 0.75
evaluation: {opponent: bayes, games: 2000, times: 20}
device: cpu
threads: 1
