"""Runs a command's work in a process of its own, if a user's code could take that down."""

import _thread
import multiprocessing
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console

from dackel_agents._code.watch import watching
from dackel_agents._output.progress import say
from dackel_agents._workers.executor import open_executor
from dackel_agents._workers.worker import Crash, blame
from dackel_env import DackelError
from dackel_env._base.settings import real_number
from dackel_env._jit.announcement import announcing_compilation

Result = TypeVar("Result")

# After this long, an update that has been asked to stop is taken to hang.
PATIENCE_SECONDS = 10


def seconds(time_limit: str | None) -> float | None:
    """The value of `--time-limit`."""
    if time_limit is None:
        return None
    try:
        if (number := real_number(time_limit)) <= 0:
            raise DackelError("it must be above 0")
    except DackelError as error:
        raise DackelError(f"--time-limit: {error}") from None
    return number


def guarded(work: Callable[[], Result], own_code: Sequence[str], limit: float | None) -> Result:
    """`work()`, which runs the users' code that `own_code` names. One call of that has `limit`."""
    if not own_code:
        return work()
    try:
        with open_executor(1, None, 1, isolated=True) as executor, _passing_on_a_signal():
            ((_, result),) = executor.attempt(_in_the_worker, [(work, limit)])
    finally:
        Console(stderr=True).show_cursor()  # A progress bar that is killed leaves it hidden.
    if isinstance(result, KeyboardInterrupt):
        raise result
    if isinstance(result, Crash):
        raise ChildProcessError(blame(result, limit, own_code))
    return result


def _in_the_worker(job: tuple[Callable[[], Result], float | None]) -> Result | KeyboardInterrupt:
    work, limit = job
    try:
        with announcing_compilation(), watching(limit):
            return work()
    except KeyboardInterrupt as stop:
        return stop


@contextmanager
def _passing_on_a_signal() -> Iterator[None]:
    """The worker gets the first as SIGTERM, at which a run saves and all else ends at once."""
    received: list[int] = []
    patience = threading.Timer(PATIENCE_SECONDS, _thread.interrupt_main)

    def pass_on(number: int, _: object) -> None:
        received.append(number)
        if received[1:] or not (workers := multiprocessing.active_children()):
            raise KeyboardInterrupt(received[0])
        for worker in workers:
            worker.terminate()
        patience.start()
        say(f"Stopping after this update, or in {PATIENCE_SECONDS} s. Ctrl-C again stops at once.")

    handlers = {each: signal.signal(each, pass_on) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except ChildProcessError:
        if not received:  # Else the signal has ended a worker that was still starting.
            raise
    finally:
        patience.cancel()
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if received:
        raise KeyboardInterrupt(received[0])
