"""How threads share the games of a step.

Each thread works through its own share, which stays in its core's cache, and then helps the others.
So a thread that wakes late delays nobody. It helps from a share's back, so that in step after step
the same games go to the same core.
"""

import numpy as np

from .._base.arrays import Array
from .compiler import compiled
from .intrinsics import fetch_add

# A thread claims this many games at a time.
CHUNK = 32

# `shares` has a row of counters for each thread, and a last row for all of them. The rows are
# padded, so that no two share a cache line.
FRONT, BACK, LEFT = range(3)
DONE, ENDED = range(2)
_ROW = 16

# Threads wait by spinning this often, since going to sleep and waking would take much longer.
_FOR_OTHERS, _FOR_NEXT_STEP = 20_000, 100_000

# This counts the steps begun in this process, so that a spinning helper sees the next one start.
STEPS_BEGUN = np.zeros(_ROW, np.int64)


def new_shares(games: int, threads: int) -> Array:
    shares = np.zeros((threads + 1, _ROW), np.int64)
    edges = np.arange(threads + 1) * games // threads
    shares[:-1, FRONT], shares[:-1, BACK] = edges[:-1], edges[1:]
    shares[:-1, LEFT] = np.diff(edges)
    return shares


@compiled
def arrive(shares: Array, thread: int, steps_begun: Array) -> int:
    """Return the number of steps begun. Thread 0 first adds this one, to release the helpers.

    That happens in compiled code, since the helpers need the GIL to fetch their next job.
    """
    begins = thread == 0 and len(shares) > 2
    return fetch_add(steps_begun, 0, begins) + begins


@compiled
def claim(shares: Array, thread: int) -> tuple[int, int]:
    """Claim some games that nobody has stepped yet, and return their range, or an empty one."""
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
    """Add to the shared count of games that are DONE or have ENDED, and return the old count."""
    return fetch_add(shares[-1], what, more)


@compiled
def leave(shares: Array, thread: int, games: int, steps_begun: Array, begun: int) -> bool:
    """Spin briefly, and return whether all games are stepped.

    Thread 0 waits for the helpers to finish, and a helper waits for the next step to begin.
    """
    for _ in range(_FOR_NEXT_STEP if thread else _FOR_OTHERS):
        if fetch_add(steps_begun, 0, 0) != begun if thread else count(shares, DONE, 0) == games:
            break
    return count(shares, DONE, 0) == games
