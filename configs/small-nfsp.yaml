# Neural fictitious self-play in the game `small`, where exploitability is exact.
seed: 0
steps: 4_000_000
algorithm: nfsp
env: {preset: small}
evaluation: {exact: true, times: 4}
threads: 1
