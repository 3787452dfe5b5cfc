# For `dackel sweep`: how near to equilibrium do a constant entropy bonus and a magnet lead?
base:
  steps: 1_500_000
  env: {preset: small}
  ppo: {games: 1024, rollout: 16, magnet: {rate: 0.1}}
  evaluation: {exact: true, times: 6}
  threads: 1
grid:
  ppo.magnet.weight: [0, 0.2]
  ppo.entropy: [0, 0.03, 0.2]
seeds: [0, 1, 2, 3, 4]
