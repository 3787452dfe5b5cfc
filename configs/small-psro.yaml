# Policy-space response oracles in the game `small`, where exploitability is exact.
seed: 0
steps: 4_000_000
algorithm: psro
env: {preset: small}
evaluation: {exact: true, times: 4}
threads: 1
