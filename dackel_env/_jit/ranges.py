"""Splits rows among threads, for work that spends its time in kernels."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

# Fewer rows are done sooner than another thread wakes.
_LEAST_ROWS = 96


def ranges_of(rows: int, threads: int) -> list[slice]:
    count = max(min(threads, rows // _LEAST_ROWS), 1)
    return [slice(at * rows // count, (at + 1) * rows // count) for at in range(count)]


def in_ranges(rows: int, threads: int, work: Callable[[slice], None]) -> None:
    """Call `work` for each of `ranges_of`.

    Helpers sleep rather than spin, and a range that none has begun is done here. So a busy machine
    costs little more than its share.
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
    """Kept by process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(count, "dackel")
