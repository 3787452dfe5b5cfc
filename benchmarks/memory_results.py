"""Makes the stored results of the memory benchmark again, by training the shipped networks.

The runs stay in runs/shipped-PROTOCOL, so the same command goes on after an interruption.

usage: python benchmarks/memory_results.py PROTOCOL [WORKERS]
"""

import sys
from functools import partial
from pathlib import Path

from dackel_train import sweep
from dackel_train._experiments.memory.protocols import protocol_named
from dackel_train._experiments.memory.results import store
from dackel_train._experiments.memory.training import train_network

NETWORKS = ("mlp", "gru", "lstm", "transformer")

if __name__ == "__main__":
    protocol, curves = protocol_named(sys.argv[1]), []
    run_sweep = partial(sweep, workers=int(sys.argv[2]) if sys.argv[2:] else 1, progress=True)
    for network in NETWORKS:
        folder = Path("runs", f"shipped-{protocol.name}", network)
        trained = train_network(protocol, network, folder, run_sweep)
        if trained.failures:
            sys.exit(f"runs failed: {trained.failures}")
        curves += trained.curves
    store(protocol, curves)
