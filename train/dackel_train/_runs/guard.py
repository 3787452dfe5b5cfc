"""Runs a command's work in a child process, so that a crash or hang of a user's code is named."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from rich.console import Console

from dackel_agents._code.watch import watching
from dackel_agents._workers.executor import open_executor
from dackel_agents._workers.worker import Crash, blame
from dackel_env import DackelError
from dackel_env._base.settings import real_number
from dackel_env._jit.announcement import stand_in_for_the_main_process

Result = TypeVar("Result")


def seconds(time_limit: str | None) -> float | None:
    """Read the text of `--time-limit` as a positive number of seconds."""
    if time_limit is None:
        return None
    try:
        if (number := real_number(time_limit)) <= 0:
            raise DackelError("it must be above 0")
    except DackelError as error:
        raise DackelError(f"--time-limit: {error}") from None
    return number


def guarded(work: Callable[[], Result], own_code: Sequence[str], limit: float | None) -> Result:
    """Return `work()`, from a child process if it runs any code of a user's.

    `own_code` names that code for error messages, and one call of it may take `limit` seconds.
    """
    if not own_code:
        return work()
    try:
        with open_executor(1, None, 1, isolated=True) as executor:
            ((_, result),) = executor.attempt(_in_the_worker, [(work, limit)])
    finally:
        Console(stderr=True).show_cursor()  # A killed progress bar leaves the cursor hidden.
    if isinstance(result, Crash):
        raise ChildProcessError(blame(result, limit, own_code))
    return result


def _in_the_worker(job: tuple[Callable[[], Result], float | None]) -> Result:
    work, limit = job
    stand_in_for_the_main_process()
    with watching(limit):
        return work()
