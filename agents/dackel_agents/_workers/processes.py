"""A pool of local worker processes. Each has one job at a time, so a crash loses only that."""

import itertools
import multiprocessing
import os
import pickle
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import connection, resource_tracker
from typing import Any

from .._code.watch import CurrentCall
from .._output.progress import say
from .stopping import StopRequest, handling
from .worker import RAISED, READY, WARNED, Crash, pack, serve

# Windows cannot wait for more than this many pipes at once.
_MAX_ON_WINDOWS = 61
_POLL_SECONDS, _GOODBYE_SECONDS = 0.1, 3
# A worker that was asked to save its work and stop is killed after this long.
PATIENCE_SECONDS = 10
_SUSPENDING = () if sys.platform == "win32" else (signal.SIGTSTP,)
_THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")


class Processes:
    """A pool of at most `count` workers, which are started as jobs need them."""

    def __init__(self, count: int) -> None:
        self._count = min(count, _MAX_ON_WINDOWS) if sys.platform == "win32" else count
        self._workers: list[_Worker] = []

    def attempt(self, work: Callable[[Any], Any], jobs: Iterator[Any]) -> Iterator[tuple[Any, Any]]:
        try:
            with handling(_SUSPENDING, self._suspend):
                yield from self._attempt(work, jobs)
        except KeyboardInterrupt as stop:
            self._let_save(stop)
            raise
        finally:  # Jobs that are still running are killed, since nobody will take their results.
            for worker in self._workers:
                if worker.is_busy:
                    worker.end()

    def _attempt(
        self, work: Callable[[Any], Any], jobs: Iterator[Any]
    ) -> Iterator[tuple[Any, Any]]:
        finished: list[tuple[Any, Any]] = []
        while True:
            self._workers = [worker for worker in self._workers if not worker.pipe.closed]
            busy = sum(worker.is_busy for worker in self._workers)
            for job in itertools.islice(jobs, self._count - busy):
                self._idle_worker().take(job, pack(work, job))
            # New jobs are handed out first, so that no worker idles while the caller has a result.
            yield from finished
            if not (running := [worker for worker in self._workers if worker.is_busy]):
                return
            connection.wait([worker.pipe for worker in running], _POLL_SECONDS)
            finished = [done for worker in running if (done := worker.finished())]

    def _let_save(self, stop: KeyboardInterrupt) -> None:
        """Wait for the workers that can save their work, unless they hang or Ctrl-C comes again."""
        if not (saving := [each for each in self._workers if each.is_busy and each.stop.is_heeded]):
            return
        for worker in saving:
            worker.stop.signal = stop.args[0] if stop.args else signal.SIGINT
        say(f"Stopping after this update, or in {PATIENCE_SECONDS} s. Ctrl-C again stops at once.")
        deadline = time.monotonic() + PATIENCE_SECONDS
        with handling([signal.SIGTERM], lambda _: None):
            while time.monotonic() < deadline and any(each.is_saving for each in saving):
                time.sleep(_POLL_SECONDS)

    def _suspend(self, _: int) -> None:
        """Pass Ctrl-Z on to the workers, whose process groups the terminal does not signal."""
        started = time.monotonic()
        for worker in self._workers:
            worker.send_signal(signal.SIGSTOP)
        signal.raise_signal(signal.SIGSTOP)
        for worker in self._workers:
            worker.call.deadline += time.monotonic() - started
            worker.send_signal(signal.SIGCONT)

    def close(self) -> None:
        """End all workers. Idle ones get a moment to exit cleanly, and busy ones are killed."""
        try:
            for worker in self._workers:
                if worker.is_busy:
                    worker.end()
                else:
                    worker.pipe.close()
            deadline = time.monotonic() + _GOODBYE_SECONDS
            for worker in self._workers:
                worker.process.join(max(deadline - time.monotonic(), 0))
        finally:
            for worker in self._workers:
                worker.end()

    def _idle_worker(self) -> "_Worker":
        if all(worker.is_busy for worker in self._workers):
            with _inherited_by_workers(is_alone := self._count == 1):
                self._workers.append(_Worker(is_alone))
        return next(worker for worker in self._workers if not worker.is_busy)


class _Worker:
    """The parent's handle on one worker process. `is_alone` says that the pool has no other."""

    def __init__(self, is_alone: bool) -> None:
        # It is spawned, since a forked child would inherit locks from torch's and numba's threads.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.call: CurrentCall = context.RawValue(CurrentCall)
        self.call.clear()
        self.stop: StopRequest = context.RawValue(StopRequest)
        self.process = context.Process(target=serve, args=(theirs, self.call, self.stop, is_alone))
        self.process.start()
        theirs.close()
        self.is_busy = self._is_ready = self._is_ended = False

    def take(self, job: Any, payload: bytes) -> None:
        self._job, self._payload, self.is_busy = job, payload, True
        if self._is_ready:
            self._send()

    def finished(self) -> tuple[Any, Any] | None:
        """Return the job with its result or its `Crash`, or None if it is still running."""
        is_alive = self.process.is_alive()
        while True:
            try:
                if not self.pipe.poll():  # On Windows, even this raises once the worker has died.
                    break
                kind, value = pickle.loads(self.pipe.recv_bytes())
            except (EOFError, OSError):
                self.process.join(_GOODBYE_SECONDS)
                return self._job, self._crash()
            if kind == READY:
                self._is_ready = True
                self._send()
            elif kind == WARNED:
                warnings.warn(value, stacklevel=1)
            elif kind == RAISED:
                self.is_busy = False
                raise value[0] from ChildProcessError(value[1])
            else:
                self.is_busy = False
                return self._job, value
        is_late = time.monotonic() > self.call.deadline
        return (self._job, self._crash(is_late)) if is_late or not is_alive else None

    @property
    def is_saving(self) -> bool:
        return bool(self.stop.is_heeded) and self.process.is_alive()

    def send_signal(self, number: int) -> None:
        """Send a signal to the worker, and to every process that an agent has started in it."""
        if self.process.pid and not self._is_ended:
            with suppress(OSError):
                os.killpg(self.process.pid, number)

    def end(self) -> None:
        if not self._is_ended:
            if sys.platform != "win32":
                self.send_signal(signal.SIGKILL)
            self.process.kill()
            self.process.join()
            self.pipe.close()
            self._is_ended = True

    def _send(self) -> None:
        with suppress(OSError):  # If the worker has died, `finished` will report that.
            self.pipe.send_bytes(self._payload)

    def _crash(self, is_late: bool = False) -> Crash:
        name, tag = self.call.name.decode(errors="replace"), self.call.tag
        self.end()
        status = self.process.exitcode or 0
        cause = f"exit status {status}" if status >= 0 else str(signal.strsignal(-status))
        if not self._is_ready:
            raise ChildProcessError(
                f"a worker process died as it started ({cause}). A script that starts workers "
                'needs an `if __name__ == "__main__":` guard'
            )
        if sys.platform != "win32" and status == -signal.SIGKILL:
            cause += ", perhaps because memory ran out"
        return Crash(cause, is_late, name, tag)


@contextmanager
def _inherited_by_workers(is_alone: bool) -> Iterator[None]:
    """Within this, a new worker starts with Ctrl-C blocked and, unless it is alone, one thread.

    Both must be inherited, since a worker imports libraries before it runs any of our code.
    """
    before = {} if is_alone else {name: os.environ.get(name) for name in _THREAD_COUNTS}
    if sys.platform != "win32":
        # If the tracker started later, together with the worker, it would unblock Ctrl-C.
        resource_tracker.ensure_running()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        os.environ.update(dict.fromkeys(before, "1"))
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
        if sys.platform != "win32":
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
