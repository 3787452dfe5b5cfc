# Regularised Nash dynamics in the game `small`, where exploitability is exact.
seed: 0
steps: 2_000_000
algorithm: rnad
env: {preset: small}
evaluation: {exact: true, times: 4}
threads: 1
