"""Times whole tournaments and training runs."""

import csv
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import psutil

from commands import BASELINE, DACKEL, timed

HERE = Path(__file__).resolve().parent
REPEATS = 3
# This program times a tournament of two agents and one of many, with about as many games in all.
_CROWD = """
import sys, time, dackel_agents
seats, crowd, games = map(int, sys.argv[1:])

def cost(agents, games):
    specs = {f"agent {number}": ("racer", "trusting")[number % 2] for number in range(agents)}
    started = time.perf_counter()
    result = dackel_agents.tournament(specs, games=games, num_players=seats)
    return (time.perf_counter() - started) / len(result.games)

cost(2, 10)
rounds = [(cost(2, games * crowd // seats), cost(crowd, games)) for _ in range(3)]
print([sorted(costs)[1] for costs in zip(*rounds)])
"""


class Trained(NamedTuple):
    rate: float
    """Decisions played a second, evaluations and saves included."""
    training: float
    """The seconds from the first evaluation to the last."""
    seconds: float
    """The seconds that the whole command took."""
    share: float | None


def tournament() -> None:
    releases = {"this release": DACKEL} | ({"the baseline": BASELINE} if BASELINE else {})
    for agents, games in (
        ("racer trusting", 10**6),
        ("champion racer", 200_000),
        ("champion --field champion", 200_000),
    ):
        words = ["tournament", *agents.split(), "--players", 2, "--workers", 2, "--json", "--games"]
        taken: dict[str, list[tuple[float, float]]] = {name: [] for name in releases}
        for size in (10, *[games] * REPEATS):  # The first, small run only compiles.
            for name, dackel in releases.items():
                seconds, summary = timed(*dackel, *words, size)
                decision = max(x["seconds_per_decision"] for x in json.loads(summary)["timing"])
                taken[name].append((seconds, decision))
        for name, (_, *runs) in taken.items():
            seconds, decision = np.median(runs, axis=0)
            print(
                f"{games:,} games of {agents}, {name}: {seconds:.1f} s, "
                f"and {1e6 * decision:.2f} µs for a decision of the slower agent"
            )


def crowds() -> None:
    """Print what a game costs in a tournament of many agents, relative to one of two agents."""
    pythons = {"this release": DACKEL[0]} | ({"the baseline": BASELINE[0]} if BASELINE else {})
    for name, python in pythons.items():
        for seats, agents in ((2, 30), (5, 10)):
            for games in (1000, 10_000):
                two, many = json.loads(timed(python, "-c", _CROWD, seats, agents, games)[1])
                print(
                    f"{agents} agents with {games:,} games each at {seats} seats, {name}: "
                    f"{1e6 * many:.1f} µs a game, {many / two:.2f} times the cost among two"
                )


def policies() -> None:
    """Time the exact exploitability of policies that are written for OpenSpiel."""
    print(timed(sys.executable, HERE / "exact.py", "policies")[1], end="")


def _quick(*settings: str, dackel: list[str] = DACKEL, is_rated: bool = False) -> Trained:
    with tempfile.TemporaryDirectory() as run:
        flags = [f"--set={setting}" for setting in settings]
        seconds = timed(*dackel, "train", "quick", *flags, "--out", run)[0]
        *_, last = csv.DictReader(Path(run, "metrics.csv").read_text().splitlines())
        share = None
        if is_rated:
            words = [run, "--field", "champion", "--players", 2, "--games", 40_000, "--json"]
            share = json.loads(timed(*DACKEL, "tournament", *words)[1])["agents"][0]["win_share"]
    return Trained(
        int(last["steps"]) / float(last["seconds"]), float(last["seconds"]), seconds, share
    )


def _say(title: str, run: Trained) -> Trained:
    wins = "" if run.share is None else f", and wins {run.share:.1%} against champion"
    print(f"{title}: {run.rate:,.0f} decisions/s, {run.training:.1f} s of {run.seconds:.1f}{wins}")
    return run


def train() -> None:
    """Time the config `quick` and some variants. They take turns, as a machine's speed drifts."""
    for dackel in filter(None, (DACKEL, BASELINE)):
        _quick("steps=1", dackel=dackel)  # This run only compiles.
    to_baseline = []
    for seed in (f"seed={seed}" for seed in range(REPEATS)):
        ours = _say(f"quick, {seed}", _quick(seed, is_rated=True))
        if BASELINE:
            theirs = _say("The baseline's", _quick(seed, dackel=BASELINE, is_rated=True))
            to_baseline.append(ours.training / theirs.training)
        _say("With gradients from all decisions", _quick(seed, "ppo.advantage_filter=0"))
    if BASELINE:
        print(f"quick takes {median(to_baseline):.2f} of the baseline's time")
    with ThreadPoolExecutor(2) as pool:
        rates = [run.rate for run in pool.map(_quick, ["seed=0", "seed=1"])]
    print(f"Two of quick at once: {sum(rates):,.0f} decisions/s together")
    _say("quick with a researcher's MLP", _quick(f"network.kind={HERE / 'own_networks.py'}:Mlp"))


def memory() -> None:
    """Print the memory of a long run, with everything that could pile up, such as snapshots."""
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
