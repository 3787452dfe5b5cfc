# Self-play in the game `small`, where exploitability is exact.
seed: 0
steps: 4_000_000
env: {preset: small}
ppo: {games: 2048, rollout: 16, minibatch: 2048, entropy: [0.1, 0.01]}
evaluation: {exact: true}
