"""Times the path that torch modules take through our trainer, beside the JAX example with its GRU.

A rate is decisions per CPU second of playing and learning, on one core. It leaves out evaluations,
saves and the first updates, which compile or warm up.

usage: [BASELINE=PYTHON] python benchmarks/networks.py
"""

import csv
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from commands import BASELINE, DACKEL, timed

HERE = Path(__file__).resolve().parent
NETWORKS = {
    "gru": "gru",
    "an own LSTM": f"{HERE / 'own_networks.py'}:Lstm",
    "an own MLP": f"{HERE / 'own_networks.py'}:Mlp",
}
JAX = "JAX, with its own small GRU"
ROUNDS, STEPS, WARM_UP = 5, 150_000, 5
# This program prints the rate of the JAX example with `--memory`, for one seed.
_JAX_RATE = """
import runpy, sys, time, jax
example, warm_up, updates = runpy.run_path(sys.argv[1]), 3, 20
times = [time.process_time() for x in example["train"]([0], updates) if jax.block_until_ready(x)]
decisions = (updates - warm_up) * example["GAMES"] * example["MOVES"]
print(decisions / (times[-1] - times[warm_up - 1]))
"""


def rate(dackel: list[str], config: str, *settings: str) -> float:
    flags = [f"--set={x}" for x in (*settings, "evaluation.times=1", "evaluation.games=2")]
    with tempfile.TemporaryDirectory() as run:
        timed(*dackel, "train", config, *flags, "--out", run)
        rows = list(csv.DictReader(Path(run, "metrics.csv").read_text().splitlines()))
    first, last = rows[WARM_UP], rows[-1]
    steps, seconds = (float(last[x]) - float(first[x]) for x in ("steps", "cpu_seconds"))
    return steps / seconds


def networks() -> None:
    """Print each median rate. The contenders take turns, since a shared machine's speed drifts."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(cores)])
    rates: dict[str, list[float]] = {}
    to_baseline: dict[str, list[float]] = {name: [] for name in NETWORKS}
    for _ in range(ROUNDS):
        example = HERE.parent / "examples" / "jax_ppo.py"
        in_jax = float(timed(sys.executable, "-c", _JAX_RATE, example, "--memory")[1])
        rates.setdefault(JAX, []).append(in_jax)
        for name, kind in NETWORKS.items():
            settings = "memory-base", f"network.kind={kind}", f"steps={STEPS}"
            rates.setdefault(f"{name} on memory-base", []).append(ours := rate(DACKEL, *settings))
            if BASELINE:
                to_baseline[name].append(ours / rate(BASELINE, *settings))
        in_large_batches = rate(DACKEL, "memory-2-base", "network.kind=gru", f"steps={2 * STEPS}")
        rates.setdefault("gru on memory-2-base", []).append(in_large_batches)
    os.sched_setaffinity(0, cores)

    medians = {name: median(each) for name, each in rates.items()}
    for name, ours in medians.items():
        print(f"{name}: {ours:,.0f} decisions a CPU second, {ours / medians[JAX]:.2f} of JAX's")
    if BASELINE:
        for name, ratios in to_baseline.items():
            spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
            print(f"{name} / the baseline's: {median(ratios):.2f} ({spread})")


if __name__ == "__main__":
    networks()
