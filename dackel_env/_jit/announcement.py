"""Tells the user, once, that the program is waiting for the compiler."""

import functools
import multiprocessing
import sys

_stands_in = False


def stand_in_for_the_main_process() -> None:
    """Treat this child process as the main one, because it does all of the program's work."""
    global _stands_in
    _stands_in = True


def is_main_process() -> bool:
    return _stands_in or multiprocessing.parent_process() is None


@functools.cache
def announce(is_cached: bool) -> None:
    """Print the notice, unless this is a worker process. Repeated calls print nothing."""
    if not is_main_process() or sys.stderr is None:
        return
    if is_cached:
        message = "Compiling. This takes some seconds, and the result is kept for the next time."
    else:
        message = (
            "Compiling. No folder can keep the result, so this happens at every start. "
            "Set NUMBA_CACHE_DIR to a writable one."
        )
    print(message, file=sys.stderr)
