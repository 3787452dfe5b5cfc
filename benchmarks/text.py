"""Times a tournament of `llm` against a local server that takes 0.2 s for each call.

usage: python benchmarks/text.py

It fails if the command takes more than 1/25 of the calls' summed time, or if a repeated command
makes a call.
"""

import runpy
import sys
import tempfile
from pathlib import Path

from commands import DACKEL, timed

SECONDS_A_CALL, CONCURRENCY, GAMES, TARGET = 0.2, 64, 100, 25
serving = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "chat_server.py"))["serving"]


def main() -> None:
    timed(*DACKEL, "tournament", "racer", "trusting", "--games", 10)  # This compiles.
    with serving(delay=SECONDS_A_CALL) as server, tempfile.TemporaryDirectory() as out:
        spec = f"{server.spec},concurrency={CONCURRENCY}"
        command = [*DACKEL, "tournament", spec, "--field", "racer", "--games", GAMES, "--out", out]
        seconds, calls = timed(*command)[0], len(server.requests)
        seconds_again, calls_again = timed(*command)[0], len(server.requests) - calls
    summed = calls * SECONDS_A_CALL
    print(f"{GAMES} games: {calls:,} calls, which sum to {summed:,.0f} s")
    print(f"The whole command: {seconds:.1f} s, or 1/{summed / seconds:.1f} of that")
    print(f"The same command again: {seconds_again:.1f} s and {calls_again} calls")
    if summed < TARGET * seconds or calls_again:
        sys.exit(f"The target is 1/{TARGET}, and no call for a repeated command.")


if __name__ == "__main__":
    main()
