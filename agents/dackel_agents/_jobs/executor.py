"""Runs independent jobs: in this process, in local processes or on a Dask cluster."""

import concurrent.futures as futures
import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from dackel_env import DackelError
from dackel_env._base.checks import integer

from .extras import require_extra

Job = TypeVar("Job")
Result = TypeVar("Result")

CONNECT_SECONDS = 4


class Executor(NamedTuple):
    pool: futures.Executor | None
    # How many jobs are handed out at a time, which bounds the memory.
    window: Callable[[], int]
    shares_files: bool = True

    def run(
        self, work: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result]]:
        """Yield each job with its result, in the order in which they finish."""
        waiting = iter(jobs)
        if self.pool is None:
            yield from ((job, work(job)) for job in waiting)
            return
        running: dict[futures.Future[Result], Job] = {}
        while True:
            for job in itertools.islice(waiting, max(self.window() - len(running), 0)):
                running[self.pool.submit(work, job)] = job
            if not running:
                return
            for future in futures.wait(running, 5, futures.FIRST_COMPLETED).done:
                yield running.pop(future), future.result()


@contextmanager
def open_executor(workers: int, cluster: str | None, jobs: int) -> Iterator[Executor]:
    workers = min(integer("workers", workers, 1, 4096), jobs)
    if cluster is not None:
        with _dask(cluster) as executor:
            yield executor
    elif workers > 1:
        with _processes(workers) as executor:
            yield executor
    else:
        yield Executor(None, lambda: 1)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _processes(workers: int) -> Iterator[Executor]:
    # Spawned, since a forked child would inherit locks from torch's and numba's threads.
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    pool = futures.ProcessPoolExecutor(workers, context, _start_worker, (lifeline,))
    try:
        yield Executor(pool, lambda: 2 * workers)
    except futures.BrokenExecutor:
        raise ChildProcessError(
            "a worker process died. An agent may have crashed it or used up the memory. A script "
            'that starts workers needs an `if __name__ == "__main__":` guard'
        ) from None
    except BaseException:
        held.close()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(lifeline: Any) -> None:
    """A worker uses one core, and ends when its parent gives up or is killed."""
    os.environ["OMP_NUM_THREADS"] = "1"
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        try:
            lifeline.recv()
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _dask(address: str) -> Iterator[Executor]:
    require_extra("cluster", "a cluster")
    from distributed import Client, KilledWorker

    if not address.strip():
        raise DackelError("the cluster's address is empty")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DackelError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            pool = client.get_executor(pure=False)
            yield Executor(pool, lambda: 2 * max(sum(client.nthreads().values()), 1), False)
        except (KilledWorker, futures.CancelledError) as error:
            raise ChildProcessError(f"the cluster at {address} gave up on a job: {error}") from None
