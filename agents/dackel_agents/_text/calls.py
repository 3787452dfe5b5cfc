"""Many calls at once to a service that may fail."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

from .._core.outage import OutageError
from .._output.progress import say

Result = TypeVar("Result")

# In seconds, if the patience is a minute or more. With less, they shrink with it.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 10.0
_SECONDS_BEFORE_NOTICE = 5.0
# After Ctrl-C, the calls under way get this many seconds, since they are paid for either way.
_GRACE = 3.0
# Not the global generator, which belongs to the user's seeded code.
_JITTER = random.SystemRandom()


class FailedCall(Exception):
    """A call that is worth repeating, but not within `wait` seconds."""

    def __init__(self, cause: str, wait: float = 0.0) -> None:
        super().__init__(cause)
        self.wait = wait


class _Abandoned(Exception):
    """Ends a job once another has failed."""


class Calls:
    """Runs one batch of jobs in threads. It gives up after `patience` seconds of failures alone."""

    def __init__(self, concurrency: int, patience: float) -> None:
        self._concurrency, self._patience = concurrency, patience
        self._stop, self._lock = threading.Event(), threading.Lock()
        self._failing_since: float | None = None
        self._under_way: list[float] = []  # when each began
        self._has_told = False

    def run(self, jobs: Sequence[Callable[[], Result]]) -> list[Result]:
        """The jobs' results. After a job's error, those under way finish, and no other starts."""
        waiting = deque(enumerate(jobs))
        results: dict[int, Result] = {}
        errors: list[BaseException] = []

        def work() -> None:
            while job := self._next(waiting):
                try:
                    results[job[0]] = job[1]()
                except BaseException as error:
                    errors.append(error)
                    self._stop.set()

        # Daemons, unlike an executor's threads, let the process end during a long call.
        count = min(self._concurrency, len(jobs))
        threads = [threading.Thread(target=work, daemon=True) for _ in range(count)]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                while thread.is_alive():  # On Windows, Ctrl-C does not end an endless wait.
                    thread.join(0.5)
        except BaseException:
            self._stop.set()
            deadline = time.monotonic() + _GRACE
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(max(deadline - time.monotonic(), 0))
            raise
        if errors:
            raise errors[0]
        return [results[place] for place in range(len(jobs))]

    def persist(self, call: Callable[[], Result]) -> Result:
        """For a job: repeat a call, with ever longer pauses, until it returns."""
        pause, scale = _FIRST_PAUSE, min(self._patience / 60, 1)
        while not self._stop.is_set():
            try:
                return self._attempt(call)
            except OutageError:
                raise
            except Exception as error:
                self._note_failure(error)
                asked_for = error.wait if isinstance(error, FailedCall) else 0.0
                wait = max(scale * pause * _JITTER.uniform(0.5, 1), asked_for)
            self._stop.wait(min(wait, self._patience))
            pause = min(2 * pause, _LONGEST_PAUSE)
        raise _Abandoned

    def _next(self, waiting: deque[Result]) -> Result | None:
        with self._lock:
            return waiting.popleft() if waiting and not self._stop.is_set() else None

    def _attempt(self, call: Callable[[], Result]) -> Result:
        with self._lock:
            self._under_way.append(started := time.monotonic())
        try:
            result = call()
            with self._lock:
                self._failing_since = None
            return result
        finally:
            with self._lock:
                self._under_way.remove(started)

    def _note_failure(self, error: Exception) -> None:
        cause = str(error) if isinstance(error, FailedCall) else f"{type(error).__name__}: {error}"
        with self._lock:
            now = time.monotonic()
            if self._failing_since is None:
                self._failing_since = now
            # A busy server refuses some calls while it works for minutes on others.
            if min([now, *self._under_way]) >= self._failing_since + self._patience:
                raise OutageError(f"no call succeeded for {self._patience:g} s: {cause}") from error
            if now >= self._failing_since + _SECONDS_BEFORE_NOTICE and not self._has_told:
                self._has_told = True
                say(f"Calls are failing, and are repeated for {self._patience:g} s: {cause}")
