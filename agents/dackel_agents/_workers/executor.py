"""Runs independent jobs: in this process, in local processes or on a Dask cluster."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple, Protocol, TypeVar

from dackel_env._base.checks import integer
from dackel_env._base.machine import cores

from .processes import Processes
from .worker import Crash

__all__ = ["Executor", "cores", "open_executor"]

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_WORKERS = 4096


class Pool(Protocol):
    def attempt(self, work: Callable[[Job], Any], jobs: Iterator[Job]) -> Iterator[tuple[Job, Any]]:
        """Call `work` on each job, and yield the job with its result or its `Crash`."""


class Executor(NamedTuple):
    """Runs jobs in a pool of workers, or in this process if `pool` is None."""

    pool: Pool | None
    shares_files: bool = True
    """Whether the workers can write to our folders. Those of a cluster may not."""

    def attempt(
        self, work: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Generator[tuple[Job, Result | Crash], None, None]:
        """Yield each job with its result, in the order in which they finish.

        A job that kills its worker yields a `Crash`. Jobs are taken from the iterable only as
        workers come free, so they need not all fit into memory.
        """
        if self.pool is None:
            yield from ((job, work(job)) for job in jobs)
        else:
            yield from self.pool.attempt(work, iter(jobs))

    def run(
        self, work: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result]]:
        """Do the same as `attempt`, but raise an error if a job kills its worker."""
        for job, result in self.attempt(work, jobs):
            if isinstance(result, Crash):
                raise result.as_error()
            yield job, result


@contextmanager
def open_executor(
    workers: int,
    cluster: str | None,
    jobs: int,
    *,
    isolated: bool = False,
    libraries: Collection[str] = (),
) -> Iterator[Executor]:
    """Provide an executor with at most `workers` processes, and no more than there are `jobs`.

    A single worker runs in this process, unless it must be `isolated`. With the address of a
    `cluster`, that does the work, and must have the same versions of our code and of `libraries`.
    """
    workers = min(integer("workers", workers, 1, MAX_WORKERS), jobs)
    if cluster is not None:
        from .cluster import connect

        with connect(cluster, libraries) as pool:
            yield Executor(pool, shares_files=False)
    elif workers > 1 or isolated:
        with closing(Processes(max(workers, 1))) as processes:
            yield Executor(processes)
    else:
        yield Executor(None)
