# For `dackel sweep`: how far the benchmark's budget goes on the open twins, which need no memory.
base: memory-base
grid:
  network.kind: [mlp]
  env.preset: [memory-easy-open, memory-medium-open, memory-hard-open]
  ppo.learning_rate: [[4e-3, 1e-4], [1e-2, 1e-4]]
seeds: [0, 1, 2]
