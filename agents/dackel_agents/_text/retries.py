"""Makes many calls at once to a service that may fail, and repeats those that do."""

import itertools
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

from .._core.outage import OutageError
from .._output.progress import say

# Pauses between repeats, in seconds. A patience of under a minute shortens them in proportion.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 10.0
_SECONDS_BEFORE_NOTICE = 5.0
# After Ctrl-C, the calls under way get this many seconds, since they are paid for either way.
_GRACE = 3.0
# Pauses vary at random. Using the global generator for that would disturb users' seeded code.
_JITTER = random.SystemRandom()

Call = Callable[[], None]


class FailedCall(Exception):
    """The service failed. The call is repeated after a pause of at least `wait` seconds."""

    def __init__(self, cause: str, wait: float = 0.0) -> None:
        super().__init__(cause)
        self.wait = wait


class SuspectPrompt(FailedCall):
    """The call failed in a way that its prompt may have caused.

    It is made at most `tries` times, or without that limit until the patience runs out.
    """

    def __init__(self, cause: str, tries: int | None = None, wait: float = 0.0) -> None:
        super().__init__(cause, wait)
        self.tries = tries


class Calls:
    """Runs calls in threads, and gives up once all have failed for `patience` seconds."""

    def __init__(self, concurrency: int, patience: float) -> None:
        self._concurrency, self._patience = concurrency, patience
        self._stop, self._lock = threading.Event(), threading.Lock()
        self._failing_since: float | None = None
        self._start_times: list[float] = []
        self._has_warned = False

    def run(self, calls: Sequence[Call]) -> dict[int, SuspectPrompt]:
        """Make the calls, and return the failures of those whose prompt is suspect, by index.

        Any other lasting error is raised, once the calls that are under way have ended.
        """
        waiting = deque(enumerate(calls))
        suspects: dict[int, SuspectPrompt] = {}
        errors: list[BaseException] = []

        def work() -> None:
            while job := self._next(waiting):
                index, call = job
                try:
                    self._repeat(call)
                except SuspectPrompt as failure:
                    suspects[index] = failure
                except BaseException as error:
                    errors.append(error)
                    self._stop.set()

        # Daemon threads, unlike an executor's, let the process end during a long call.
        count = min(self._concurrency, len(calls))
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
        return suspects

    def _next(self, waiting: deque[tuple[int, Call]]) -> tuple[int, Call] | None:
        with self._lock:
            return waiting.popleft() if waiting and not self._stop.is_set() else None

    def _repeat(self, call: Call) -> None:
        """Repeat a call with ever longer pauses, until it succeeds or all calls are stopped."""
        pause, scale = _FIRST_PAUSE, min(self._patience / 60, 1)
        for tries in itertools.count(1):
            try:
                self._attempt(call)
                return
            except FailedCall as failure:
                self._give_up_if_due(failure, tries)
                wait = max(scale * pause * _JITTER.uniform(0.5, 1), failure.wait)
            if self._stop.wait(min(wait, self._patience)):
                return
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _attempt(self, call: Call) -> None:
        with self._lock:
            self._start_times.append(started := time.monotonic())
        try:
            call()
            with self._lock:
                self._failing_since = None
        finally:
            with self._lock:
                self._start_times.remove(started)

    def _give_up_if_due(self, failure: FailedCall, tries: int) -> None:
        if isinstance(failure, SuspectPrompt) and failure.tries:
            if tries >= failure.tries:
                raise failure
            return
        with self._lock:
            now = time.monotonic()
            if self._failing_since is None:
                self._failing_since = now
            # A busy server refuses new calls while it works for minutes on earlier ones, so the
            # patience does not run out while such a call is under way.
            if min([now, *self._start_times]) >= self._failing_since + self._patience:
                kind = SuspectPrompt if isinstance(failure, SuspectPrompt) else OutageError
                cause = f"no call succeeded for {self._patience:g} s: {failure}"
                raise kind(cause) from failure.__cause__
            if now >= self._failing_since + _SECONDS_BEFORE_NOTICE and not self._has_warned:
                self._has_warned = True
                say(f"Calls are failing, and are repeated for {self._patience:g} s: {failure}")
