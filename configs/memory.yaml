# For `dackel sweep`: the shipped networks on the memory benchmark.
base: memory-base
grid:
  network.kind: [mlp, gru, lstm, transformer]
  env.preset: [memory-easy, memory-medium, memory-hard]
  ppo.learning_rate: [[4e-3, 1e-4], [1e-2, 1e-4]]
seeds: [0, 1, 2]
