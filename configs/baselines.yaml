# For `dackel sweep`: five learners in the game `small`, at equal decisions. Each has the best of
# four settings, which `benchmarks/baselines.py` tried on another seed.
base:
  steps: 1_000_000
  env: {preset: small}
  evaluation: {exact: true, times: 5}
  threads: 1
variants:
  PPO:
    ppo.games: 512
    ppo.rollout: 16
    ppo.learning_rate: [0.012, 1e-4]
    ppo.entropy: [0.1, 0.01]
  MMD:
    ppo.games: 512
    ppo.rollout: 16
    ppo.learning_rate: [0.012, 1e-4]
    ppo.entropy: 0
    ppo.magnet.weight: 0.2
    ppo.magnet.rate: 0.1
  NFSP:
    algorithm: nfsp
    algorithm.options.learning_rate: 0.012
    algorithm.options.anticipation: 0.3
  PSRO:
    algorithm: psro
    algorithm.options.learning_rate: 0.012
    algorithm.options.epochs: 4
  R-NaD:
    algorithm: rnad
    algorithm.options.learning_rate: 0.012
    algorithm.options.regularisation: 0.05
seeds: [0, 1, 2, 3, 4]
