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
# Both tournaments have the same kinds of agents, and about as many games in all.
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
    """Decisions learned from a second, evaluations and saves included."""
    seconds: float
    """Of the whole command."""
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
        for size in (10, *[games] * REPEATS):  # The first compiles.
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
    """What a game costs among many agents, against its cost among two."""
    pythons = {"this release": DACKEL[0]} | ({"the baseline": BASELINE[0]} if BASELINE else {})
    for name, python in pythons.items():
        for seats, agents in ((2, 30), (5, 10)):
            for games in (1000, 10_000):
                two, many = json.loads(timed(python, "-c", _CROWD, seats, agents, games)[1])
                print(
                    f"{agents} agents with {games:,} games each at {seats} seats, {name}: "
                    f"{1e6 * many:.1f} µs a game, {many / two:.2f} times the cost among two"
                )


def _quick(*settings: str, dackel: list[str] = DACKEL, is_rated: bool = False) -> Trained:
    with tempfile.TemporaryDirectory() as run:
        flags = [f"--set={setting}" for setting in settings]
        seconds = timed(*dackel, "train", "quick", *flags, "--out", run)[0]
        *_, last = csv.DictReader(Path(run, "metrics.csv").read_text().splitlines())
        share = None
        if is_rated:
            words = [run, "--field", "champion", "--players", 2, "--games", 40_000, "--json"]
            share = json.loads(timed(*DACKEL, "tournament", *words)[1])["agents"][0]["win_share"]
    return Trained(int(last["steps"]) / float(last["seconds"]), seconds, share)


def _say(title: str, run: Trained) -> None:
    wins = "" if run.share is None else f", and wins {run.share:.1%} against champion"
    print(f"{title}: {run.rate:,.0f} decisions/s, {run.seconds:.0f} s in all{wins}")


def train() -> None:
    own = f"network.kind={HERE / 'plain_mlp.py'}:Mlp"
    _quick("steps=1")  # This compiles.
    for seed in range(REPEATS):
        _say(f"quick, seed {seed}", _quick(f"seed={seed}", is_rated=True))
    with ThreadPoolExecutor(2) as pool:
        rates = [run.rate for run in pool.map(_quick, ["seed=0", "seed=1"])]
    print(f"Two of quick at once: {sum(rates):,.0f} decisions/s together")
    _say("quick with a researcher's MLP", _quick(own))
    print(f"The XLA peer: {int(timed(sys.executable, HERE / 'xla_peer.py')[1]):,} decisions/s")
    if BASELINE:
        _quick("steps=1", dackel=BASELINE)
        baseline = _quick("steps=10e6", dackel=BASELINE, is_rated=True)
        _say("The baseline's quick, for 10 million steps", baseline)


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
