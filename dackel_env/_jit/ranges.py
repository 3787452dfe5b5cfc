"""Splits rows among threads, for work that spends its time in kernels."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

# A range with fewer rows would be finished before another thread has woken up.
_LEAST_ROWS = 96


def ranges_of(rows: int, threads: int) -> list[slice]:
    """Split the rows into at most `threads` ranges of about equal size."""
    count = max(min(threads, rows // _LEAST_ROWS), 1)
    return [slice(at * rows // count, (at + 1) * rows // count) for at in range(count)]


def in_ranges(rows: int, threads: int, work: Callable[[slice], None]) -> None:
    """Call `work` once for each range of the rows, on up to `threads` threads.

    The calling thread takes over any range that no helper has begun, so on a busy machine it
    does not wait for a helper to wake.
    """
    own, *others = ranges_of(rows, threads)
    handed = [_helpers(os.getpid(), threads - 1).submit(work, each) for each in others]
    try:
        work(own)
        for each, future in zip(others, handed, strict=True):
            if future.cancel():
                work(each)
            else:
                future.result()
    except BaseException:
        wait([future for future in handed if not future.cancel()])
        raise


@functools.cache
def _helpers(process: int, count: int) -> ThreadPoolExecutor:
    """Return this process's pool. Its id is in the cache key, since a fork inherits no threads."""
    return ThreadPoolExecutor(count, "dackel")
