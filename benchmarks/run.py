"""Measures this project beside its peers, on an otherwise idle Linux machine with two cores.

usage: python benchmarks/run.py [play] [start] [tournament] [train] [memory]
"""

import csv
import itertools
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median, quantiles

import numpy as np
import psutil

import random_play

DACKEL = [sys.executable, "-m", "dackel_train"]
CORES = sorted(os.sched_getaffinity(0))[-2:]
# A shared machine's speed drifts within seconds, so the rounds are many and short.
ROUNDS, ROUND_SECONDS = 61, 0.25
STARTS = 7

_work: random_play.Work


def _places(name: str) -> list[list[int]]:
    """The cores of each of a contender's processes."""
    if "2 processes" in name:
        return [[core] for core in CORES]
    return [CORES if "threads" in name else CORES[-1:]]


def _prepare(name: str, cores: list[int]) -> None:
    global _work
    os.sched_setaffinity(0, cores)
    _work = random_play.CONTENDERS[name]()
    # Past compilation, and past the looks that all games of a new batch begin with.
    for _ in range(30):
        next(_work)


def _measure() -> tuple[float, int]:
    # During the others' turns, caches went cold and a virtual machine gave freed memory away.
    for _ in range(3):
        next(_work)
    return random_play.rate(_work, ROUND_SECONDS), psutil.Process().memory_info().rss


def play() -> None:
    """Each contender has its own processes. They take turns, so that noise hits all alike."""
    spawn = multiprocessing.get_context("spawn")
    # A process that compiles keeps the compiler's memory, so a spare one does that.
    with ProcessPoolExecutor(1, spawn) as spare:
        spare.submit(_prepare, "Batch(4096)", CORES).result()
    pools = {
        name: [ProcessPoolExecutor(1, spawn, _prepare, (name, cores)) for cores in _places(name)]
        for name in random_play.CONTENDERS
    }
    samples: dict[str, list[np.ndarray]] = {name: [] for name in pools}
    for _ in range(ROUNDS):
        for name, own in pools.items():
            started = [pool.submit(_measure) for pool in own]
            samples[name].append(np.sum([each.result() for each in started], axis=0))
    for pool in itertools.chain(*pools.values()):
        pool.shutdown()
    rates = {name: median(rate for rate, _ in taken) for name, taken in samples.items()}
    for name, taken in samples.items():
        low, _, high = quantiles(rate for rate, _ in taken)
        print(f"{name:36}{rates[name]:12,.0f} decisions/s (quartiles {low:,.0f} and {high:,.0f})")
    for ours, other in [
        ("Batch(4096)", "Pgx Leduc"),
        ("Batch(4096)", "Pgx Kuhn"),
        ("Batch(4096, threads=2)", "Batch(4096)"),
        ("Batch(2048) on each of 2 threads", "Batch(4096)"),
        ("Batch(4096) in each of 2 processes", "Batch(4096)"),
        ("AEC loop", "PettingZoo Leduc"),
        ("AEC loop", "OpenSpiel Leduc"),
    ]:
        print(f"{ours} / {other}: {rates[ours] / rates[other]:.2f}")
    for games in (40_960, 409_600):
        more = samples[f"Batch({games})"][-1][1] - samples["Batch(4096)"][-1][1]
        print(f"Memory per game, from 4,096 to {games:,} games: {more / (games - 4096):,.0f} bytes")


def timed(*command: object, **environment: str) -> tuple[float, str]:
    started = time.perf_counter()
    words = [str(word) for word in command]
    done = subprocess.run(
        words, env=os.environ | environment, capture_output=True, text=True, check=True
    )
    return time.perf_counter() - started, done.stdout


def start() -> None:
    first_step = (
        "import time; t = time.perf_counter(); import dackel_env; b = dackel_env.Batch(1);"
        "b.reset(0); b.step([21]); print(time.perf_counter() - t)"
    )
    with tempfile.TemporaryDirectory() as cache:
        runs = [
            float(timed(sys.executable, "-c", first_step, NUMBA_CACHE_DIR=cache)[1])
            for _ in range(STARTS + 1)
        ]
    print(f"Import to first step: {runs[0]:.1f} s with compilation, then {median(runs[1:]):.2f} s")
    print(f"dackel --help: {median(timed(*DACKEL, '--help')[0] for _ in range(STARTS)):.2f} s")


def tournament() -> None:
    timed(*DACKEL, "tournament", "racer", "trusting", "--games", 10)
    for seats in (2, 3):
        flags = ("--players", seats, "--games", 10**6, "--workers", 2)
        seconds = timed(*DACKEL, "tournament", "racer", "trusting", *flags)[0]
        print(f"A million games at {seats} seats: {seconds:.0f} s")


def train() -> None:
    stock = """
import time, gymnasium, sb3_contrib, dackel_agents
env = gymnasium.make("dackel/DraufSolo-v0", num_players=2)
model = sb3_contrib.MaskablePPO("MlpPolicy", env, seed=0).learn(2048)
started = time.perf_counter()
model.learn(6144)
print(6144 / (time.perf_counter() - started))
"""
    stock_rate = max(float(timed(sys.executable, "-c", stock, OMP_NUM_THREADS=n)[1]) for n in "12")
    print(f"Stock MaskablePPO, on the better of 1 and 2 threads: {stock_rate:,.0f} decisions/s")
    with tempfile.TemporaryDirectory() as folder:
        timed(*DACKEL, "train", "quick", "--set", "steps=1", "--out", f"{folder}/compile")
        _quick(Path(folder, "quick"), stock_rate)
        for steps in (500_000, 1_000_000, 2_000_000, 4_000_000):
            run, sets = (
                f"{folder}/{steps}",
                ("--set", f"steps={steps}", "--set", "evaluation.times=1"),
            )
            seconds = timed(*DACKEL, "train", "quick", *sets, "--out", run)[0]
            result = timed(
                *DACKEL,
                "tournament",
                run,
                "--field",
                "racer",
                "--players",
                2,
                "--games",
                20_000,
                "--json",
            )
            share = json.loads(result[1])["agents"][0]["win_share"]
            print(f"quick, {steps:,} steps: {seconds:.0f} s in all, wins {share:.1%} against racer")
            if share >= 0.55:
                break


def _quick(run: Path, stock_rate: float) -> None:
    timed(*DACKEL, "train", "quick", "--out", run)
    with (run / "metrics.csv").open() as file:
        *_, last = csv.DictReader(file)
    rate = int(last["steps"]) / float(last["seconds"])
    print(
        f"quick, evaluations included: {rate:,.0f} decisions/s, {rate / stock_rate:.0f} times stock"
    )


def memory() -> None:
    """A long run with all that could pile up: snapshots, evaluations, logs and checkpoints."""
    settings = ["steps=30e6", "opponents=[self, past, bayes]", "evaluation.times=100"]
    flags, megabytes = [f"--set={setting}" for setting in settings], []
    with tempfile.TemporaryDirectory() as folder:
        command = [*DACKEL, "train", "quick", *flags, "--out", f"{folder}/run"]
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                megabytes.append(process.memory_info().rss / 1e6)
                time.sleep(1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    tenths = (median(tenth) for tenth in np.array_split(megabytes, 10))
    print(f"MB in each tenth of {len(megabytes) / 60:.0f} minutes:", *map(round, tenths))


if __name__ == "__main__":
    sections = {section.__name__: section for section in (play, start, tournament, train, memory)}
    if not set(sys.argv[1:]) <= set(sections):
        sys.exit(__doc__)
    os.sched_setaffinity(0, CORES)
    os.environ["JAX_PLATFORMS"] = "cpu"
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    for name in sys.argv[1:] or sections:
        sections[name]()
