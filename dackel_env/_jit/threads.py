"""Runs one kernel on several threads.

A step takes a few hundred microseconds, and `concurrent.futures` would add a tenth to that.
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

    If it answers that all work is done, nobody waits for a helper that has yet to wake.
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
    """Kept by process, since a forked child inherits no threads."""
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
