"""Runs one kernel on several threads.

A batch's step takes a few hundred microseconds, so it needs helpers that do not sleep between
steps. On the pool of `ranges.py`, two threads step 1.2 times as fast as one, and here 1.8 times.
"""

import functools
import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

Reports = SimpleQueue[Exception | None]
Jobs = SimpleQueue[tuple[Callable[..., bool], tuple[Any, ...], Reports]]


def together(threads: int, work: Callable[..., bool], *arguments: Any) -> None:
    """Call `work(thread, *arguments)` on each thread. This one is thread 0.

    If thread 0 returns True, all work is done, and nobody waits for a helper that has yet to wake.
    """
    reports: Reports = SimpleQueue()
    for thread in range(1, threads):
        _helper(os.getpid(), thread).put((work, (thread, *arguments), reports))
    if not work(0, *arguments):
        for _ in range(1, threads):
            if error := reports.get():
                raise error


@functools.cache
def _helper(process: int, thread: int) -> Jobs:
    """Return a helper thread's queue. The key has the process id, since a fork has no threads."""
    jobs: Jobs = SimpleQueue()
    threading.Thread(target=_serve, args=(jobs,), name=f"dackel-{thread}", daemon=True).start()
    return jobs


def _serve(jobs: Jobs) -> None:
    while True:
        _do(*jobs.get())


def _do(work: Callable[..., bool], arguments: tuple[Any, ...], reports: Reports) -> None:
    try:
        work(*arguments)
    except Exception as error:
        reports.put(error)
    else:
        reports.put(None)
