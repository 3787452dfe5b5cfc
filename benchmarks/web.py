"""How long the web game takes to answer a move, with many games open at once."""

import argparse
import http.client
import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np

from commands import DACKEL
from dackel_env import Action

SEATS, TICK = 5, 0.05


def reader(host: str, until: float, finished: list[str]) -> None:
    """Keeps the judge busy with reviews, so that no visitor has to stop playing for theirs."""
    server = http.client.HTTPConnection(host)
    while time.monotonic() < until:
        if finished:
            server.request("GET", f"{finished[0]}/review")
            if "progress" not in json.load(server.getresponse()):
                del finished[0]
        else:
            time.sleep(TICK)


def visitor(host: str, seed: int, until: float, pause: float, finished: list[str]) -> list[float]:
    """Plays game after game, and gives the seconds from each move to the agents' answers."""
    rng, server, taken = np.random.default_rng(seed), http.client.HTTPConnection(host), []

    def ask(path: str, body: dict | None = None) -> dict:
        server.request("POST" if body else "GET", path, body and json.dumps(body))
        return json.load(server.getresponse())

    while time.monotonic() < until:
        view = ask("/games", {"opponents": [0] * (SEATS - 1)})
        game = f"/games/{view['token']}"
        while view["stage"] != "over" and time.monotonic() < until:
            answer = {"step": view["step"], "shown": view.get("longest")}
            while view["stage"] == "looking" and not ask(f"{game}/wait/{view['step']}")["isOver"]:
                pass
            if legal := view.get("legal"):
                time.sleep(rng.exponential(pause))
                passes = Action.PASS in legal and rng.random() < 0.3
                answer["action"] = int(Action.PASS if passes else rng.choice(legal))
            began = time.perf_counter()
            view = ask(game, answer)
            taken += [time.perf_counter() - began] if legal else []
        if view["stage"] == "over":
            finished.append(game)
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--pause", type=float, default=0.5, help="a visitor's mean time to think")
    asked = parser.parse_args()
    command = [*DACKEL, "play", "champion-2", "--web", f"--players={SEATS}", f"--tick={TICK}"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            host = urlsplit(server.stdout.readline().split()[-1]).netloc
            until = time.monotonic() + asked.seconds
            with ThreadPoolExecutor(asked.games + 1) as pool:
                reading = pool.submit(reader, host, until, finished := [])
                visits = pool.map(
                    lambda n: visitor(host, n, until, asked.pause, finished), range(asked.games)
                )
                taken = 1000 * np.concatenate(list(visits))
                reading.result()
        finally:
            server.terminate()
            print(server.communicate()[0].splitlines()[-1])
    median, rare, slowest = np.percentile(taken, [50, 99, 100])
    print(
        f"{len(taken):,} moves in {asked.games} open games: median {median:.0f} ms, "
        f"99% within {rare:.0f} ms, slowest {slowest:.0f} ms"
    )


if __name__ == "__main__":
    main()
