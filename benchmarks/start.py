"""How long a new user waits: for the first commands, with an empty cache, and for later ones."""

import sys
import tempfile
from statistics import median

from commands import BASELINE, DACKEL, timed

REPEATS = 5
FIRST_STEP = "import dackel_env; batch = dackel_env.Batch(1); batch.reset(0); batch.step([21])"
COMMANDS = "tournament champion-2 racer --players 2 --games 100", "train quick --set steps=1e5"
# The most of the baseline's time that a first command may take.
TARGET = 0.5


def first_and_later(command: list[str], repeats: int) -> tuple[float, float | None]:
    """The seconds with an empty cache, and their median once it is full."""
    with tempfile.TemporaryDirectory() as cache:
        first, *later = (timed(*command, NUMBA_CACHE_DIR=cache)[0] for _ in range(1 + repeats))
    return first, median(later) if later else None


def start(repeats: int = REPEATS) -> None:
    print(f"dackel --help: {median(timed(*DACKEL, '--help')[0] for _ in range(repeats)):.2f} s")
    first, later = first_and_later([sys.executable, "-c", FIRST_STEP], repeats)
    print(f"A program with one step of a batch: {first:.1f} s at first, then {later:.1f} s")
    for words in COMMANDS:
        first, later = first_and_later([*DACKEL, *words.split()], repeats)
        print(f"dackel {words}: {first:.1f} s at first, then {later:.1f} s")
        if BASELINE:
            theirs, _ = first_and_later([*BASELINE, *words.split()], 0)
            verdict = "within" if first <= TARGET * theirs else "OVER"
            print(f"  {first / theirs:.2f} of the baseline's {theirs:.1f} s, {verdict} {TARGET}")
