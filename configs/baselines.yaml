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
  MMD:
    ppo.games: 512
    ppo.rollout: 16
    ppo.entropy: 0
    ppo.magnet.rate: 0.1
  NFSP:
    algorithm: nfsp
  PSRO:
    algorithm: psro
  R-NaD:
    algorithm: rnad
seeds: [0, 1, 2, 3, 4]
