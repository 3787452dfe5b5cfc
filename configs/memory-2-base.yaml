# One run of the memory benchmark under the protocol memory-2, on its easiest task.
# The stored results hold only as long as this stays as it is.
steps: 2_000_000
env: {preset: memory-easy}
opponents: trusting
network: {kind: mlp, inputs: raw, standardize: true, width: 48}
ppo:
  games: 256
  rollout: 32
  minibatch: 1024
  optimizer: muon
  learning_rate: [4e-3, 2e-4]
  # With a smaller bonus, a policy settles before its memory is precise.
  entropy: [0.2, 0.01]
  gae_lambda: 0.7
evaluation: {opponent: trusting, games: 4000, times: 8}
device: cpu
threads: 1
