"""Measures this project beside its peers, on an otherwise idle Linux machine with two cores.

usage: [BASELINE=PYTHON] python benchmarks/run.py [PART...]

The parts are play, scan, start, tournament, crowds, policies, train, networks, peer and memory.
Without a name, all of them run.
BASELINE is the Python of another release's install, which is then measured in the same run.
"""

import itertools
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from statistics import median, quantiles

import numpy as np
import psutil

import random_play
from commands import BASELINE
from jobs import crowds, memory, policies, tournament, train
from networks import networks
from peer import peer
from start import start

CORES = sorted(os.sched_getaffinity(0))[-2:]
# A shared machine's speed drifts within seconds, so the rounds are many and short.
ROUNDS, ROUND_SECONDS = 61, 0.25
SPAWN = multiprocessing.get_context("spawn")

_work: random_play.Work


def _places(name: str) -> list[list[int]]:
    """Return the cores on which each of a contender's processes may run."""
    if "2 processes" in name:
        return [[core] for core in CORES]
    return [CORES if "threads" in name else CORES[-1:]]


def _prepare(name: str, cores: list[int]) -> None:
    global _work
    os.sched_setaffinity(0, cores)
    _work = (random_play.CONTENDERS | random_play.UNDER_SCAN)[name]()
    # These steps compile, and get past the looks with which all games of a new batch begin.
    for _ in range(30):
        next(_work)


def _measure() -> tuple[float, int]:
    # These steps warm up again, since caches went cold during the other contenders' turns.
    for _ in range(3):
        next(_work)
    return random_play.rate(_work, ROUND_SECONDS), psutil.Process().memory_info().rss


def _take_turns(names: Iterable[str], rounds: int) -> tuple[dict[str, float], dict[str, float]]:
    """Print and return each contender's median rate. Also return its memory in bytes.

    Each contender has its own processes. They take turns, so that noise hits all alike.
    """
    pools = {
        name: [ProcessPoolExecutor(1, SPAWN, _prepare, (name, cores)) for cores in _places(name)]
        for name in names
    }
    samples: dict[str, list[np.ndarray]] = {name: [] for name in pools}
    for _ in range(rounds):
        for name, own in pools.items():
            started = [pool.submit(_measure) for pool in own]
            samples[name].append(np.sum([each.result() for each in started], axis=0))
    for pool in itertools.chain(*pools.values()):
        pool.shutdown()
    rates = {name: median(rate for rate, _ in taken) for name, taken in samples.items()}
    for name, taken in samples.items():
        low, _, high = quantiles(rate for rate, _ in taken)
        print(f"{name:36}{rates[name]:12,.0f} decisions/s (quartiles {low:,.0f} and {high:,.0f})")
    return rates, {name: taken[-1][1] for name, taken in samples.items()}


def scan() -> None:
    """Compare random play in a compiled JAX loop with Pgx's Leduc, for two ways of choosing."""
    rates, _ = _take_turns(random_play.UNDER_SCAN, ROUNDS // 2)
    for choice in random_play.CHOICES:
        ratio = rates[f"Dackel drauf, {choice}"] / rates[f"Pgx Leduc, {choice}"]
        print(f"Dackel drauf / Pgx Leduc, choosing by {choice}: {ratio:.2f}")


def play() -> None:
    """Compare random play from Python with the peers', and measure the memory of a game."""
    # A process that compiles keeps the compiler's memory, so a spare process fills the cache.
    with ProcessPoolExecutor(1, SPAWN) as spare:
        spare.submit(_prepare, "Batch(4096)", CORES).result()
    rates, sizes = _take_turns(random_play.CONTENDERS, ROUNDS)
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
        more = sizes[f"Batch({games})"] - sizes["Batch(4096)"]
        print(f"Memory per game, from 4,096 to {games:,} games: {more / (games - 4096):,.0f} bytes")
    for name in ("Batch(4096)", "AEC loop") if BASELINE else ():
        print(f"{name} / the baseline's: {_times_the_baseline(name):.2f}")


def _times_the_baseline(name: str) -> float:
    assert BASELINE
    pipe, script = subprocess.PIPE, [random_play.__file__, name]
    with (
        subprocess.Popen([sys.executable, *script], stdin=pipe, stdout=pipe, bufsize=0) as ours,
        subprocess.Popen([BASELINE[0], *script], stdin=pipe, stdout=pipe, bufsize=0) as theirs,
    ):
        return median(_ask(ours) / _ask(theirs) for _ in range(2 * ROUNDS))


def _ask(process: subprocess.Popen[bytes]) -> float:
    assert process.stdin
    assert process.stdout
    os.sched_setaffinity(process.pid, CORES[-1:])
    process.stdin.write(f"{ROUND_SECONDS}\n".encode())
    return float(process.stdout.readline())


if __name__ == "__main__":
    parts = play, scan, start, tournament, crowds, policies, train, networks, peer, memory
    sections = {section.__name__: section for section in parts}
    if not set(sys.argv[1:]) <= set(sections):
        sys.exit(__doc__)
    os.sched_setaffinity(0, CORES)
    os.environ["JAX_PLATFORMS"] = "cpu"
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    for name in sys.argv[1:] or sections:
        sections[name]()
