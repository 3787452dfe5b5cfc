"""How threads share the games of a step.

Each thread works through its own share, which stays in its core's cache, and then helps the others.
So a thread that wakes late delays nobody. It helps from a share's back, so that in step after step
the same games go to the same core.
"""

import numpy as np

from .._base.arrays import Array
from .compiler import compiled
from .intrinsics import fetch_add

# Games that a thread claims at a time.
CHUNK = 32

# `shares` has a row per thread, and a last one for all. No two rows meet in a cache line.
FRONT, BACK, LEFT = range(3)
DONE, ENDED = range(2)
_ROW = 16

# Spins of a few nanoseconds each. Sleeping and waking take as long as several chunks.
_FOR_OTHERS, _FOR_NEXT_STEP = 20_000, 100_000

# Counts the steps that this process has begun with helpers.
STEPS_BEGUN = np.zeros(_ROW, np.int64)


def new_shares(games: int, threads: int) -> Array:
    shares = np.zeros((threads + 1, _ROW), np.int64)
    edges = np.arange(threads + 1) * games // threads
    shares[:-1, FRONT], shares[:-1, BACK] = edges[:-1], edges[1:]
    shares[:-1, LEFT] = np.diff(edges)
    return shares


@compiled
def arrive(shares: Array, thread: int, steps_begun: Array) -> int:
    """Thread 0 tells the helpers of a new step, now that it has left them the GIL.

    Returns the steps begun so far.
    """
    begins = thread == 0 and len(shares) > 2
    return fetch_add(steps_begun, 0, begins) + begins


@compiled
def claim(shares: Array, thread: int) -> tuple[int, int]:
    """The start and end of some games that are yet to be stepped, or else an empty range."""
    threads = len(shares) - 1
    for others in range(threads):
        share = shares[(thread + others) % threads]
        size = min(fetch_add(share, LEFT, -CHUNK), CHUNK)
        if size <= 0:
            continue
        start = fetch_add(share, BACK, -size) - size if others else fetch_add(share, FRONT, size)
        return start, start + size
    return 0, 0


@compiled
def count(shares: Array, what: int, more: int) -> int:
    """Add to DONE or ENDED. Returns the count before."""
    return fetch_add(shares[-1], what, more)


@compiled
def leave(shares: Array, thread: int, games: int, steps_begun: Array, begun: int) -> bool:
    """Thread 0 waits briefly for the others, and they for the next step.

    Returns whether all games are stepped.
    """
    for _ in range(_FOR_NEXT_STEP if thread else _FOR_OTHERS):
        if fetch_add(steps_begun, 0, 0) != begun if thread else count(shares, DONE, 0) == games:
            break
    return count(shares, DONE, 0) == games
