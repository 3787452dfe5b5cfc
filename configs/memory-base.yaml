# One run of the memory benchmark. The stored results hold only as long as this stays as it is.
steps: 300_000
env: {preset: memory-easy}
opponents: trusting
network: {kind: mlp, inputs: raw, standardize: true, width: 48}
ppo:
  games: 128
  rollout: 32
  minibatch: 512
  learning_rate: [4e-3, 1e-4]
  entropy: [0.05, 0.005]
  gae_lambda: 0.8
evaluation: {opponent: trusting, games: 4000, times: 6}
device: cpu
threads: 1
