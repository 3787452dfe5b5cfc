"""Runs jobs on a Dask cluster, after checking that its workers have the same code as we do."""

import concurrent.futures as futures
import itertools
import logging
import pickle
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from dackel_env import DackelError

from .._code.imports import OUR_PACKAGES, package_digest
from .._output.extras import require_extra
from .._output.progress import say
from .worker import Crash, pack

CONNECT_SECONDS = 4
_POLL_SECONDS = 2
_DASK_LOGS = ("distributed", "distributed.client")


@contextmanager
def connect(address: str, libraries: Collection[str]) -> Iterator["Cluster"]:
    """Connect to a scheduler. Its workers must have our versions of these `libraries` too."""
    require_extra("cluster", "a cluster")
    from distributed import Client

    if not address.strip():
        raise DackelError("the cluster's address is empty")
    with _without_dask_logs():
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise DackelError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        with client:
            yield Cluster(client, address, libraries)


class Cluster:
    def __init__(self, client: Any, address: str, libraries: Collection[str]) -> None:
        self._client, self._address = client, address
        digests = {name: package_digest(name) for name in (*OUR_PACKAGES, *libraries)}
        self._remote_call = _remote_call(digests)
        self._had_workers = True
        with self._connection():
            answers = client.run(self._remote_call, None, on_error="ignore")
        for answer in answers.values():
            _result_in(answer)

    def attempt(self, work: Callable[[Any], Any], jobs: Iterator[Any]) -> Iterator[tuple[Any, Any]]:
        from distributed import KilledWorker

        pool, running = self._client.get_executor(pure=False), dict[futures.Future[Any], Any]()
        while True:
            for job in itertools.islice(jobs, max(self._capacity(running) - len(running), 0)):
                payload = pack(work, job)
                with self._connection():
                    running[pool.submit(self._remote_call, payload)] = job
            if not running:
                return
            for future in futures.wait(running, _POLL_SECONDS, futures.FIRST_COMPLETED).done:
                if future.cancelled() or isinstance(future.exception(), futures.CancelledError):
                    raise self._lost()
                if isinstance(future.exception(), KilledWorker):
                    cause = f"one job ended every worker that took it, at {self._address}"
                    yield running.pop(future), Crash(cause)
                else:
                    yield running.pop(future), _result_in(future.result())

    def _capacity(self, running: Collection[object]) -> int:
        """Return how many jobs to keep submitted: two for each of the workers' threads."""
        with self._connection():
            threads: int = sum(self._client.nthreads().values())
        if running:
            if self._had_workers and not threads:
                say(f"Waiting for workers to join {self._address}.")
            self._had_workers = bool(threads)
        return 2 * max(threads, 1)

    @contextmanager
    def _connection(self) -> Iterator[None]:
        """Turn the errors that follow from a lost connection into one plain message."""
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) or self._client.status != "running":
                raise self._lost() from error
            raise

    def _lost(self) -> ChildProcessError:
        return ChildProcessError(f"lost the connection to the Dask scheduler at {self._address}")


def _result_in(answer: tuple[str | None, bytes | None]) -> Any:
    """Unpickle a worker's result, or raise the reason for which it refused the job."""
    refusal, result = answer
    if refusal:
        raise DackelError(refusal)
    return result and pickle.loads(result)


def _remote_call(digests: dict[str, str | None]) -> Callable[..., Any]:
    """Make the function that a worker runs: it checks the packages' digests, and then does a job.

    It is a local function so that it is pickled by value, and the scheduler needs none of our code.
    """

    def remote_call(
        payload: bytes | None, dask_worker: Any = None
    ) -> tuple[str | None, bytes | None]:
        import importlib.util
        import pickle

        import distributed

        worker = f"the worker {(dask_worker or distributed.get_worker()).address}"
        if not importlib.util.find_spec("dackel_agents"):
            return f"{worker} lacks dackel-drauf; install this release there", None
        try:
            from dackel_agents._code.imports import package_digest
            from dackel_agents._code.pickles import dumps
        except ImportError as error:
            return f"{worker} has another release of dackel-drauf, or a broken one: {error}", None
        for name, digest in digests.items():
            if package_digest(name) != digest:
                trouble = "runs other code for" if package_digest(name) else "lacks"
                return f"{worker} {trouble} {name}; install the same release there", None
        if payload is None:
            return None, None
        try:
            work, job = pickle.loads(payload)
        except (ImportError, AttributeError) as error:
            return f"{worker} cannot load its job: {error}", None
        return None, dumps(work(job))

    return remote_call


@contextmanager
def _without_dask_logs() -> Iterator[None]:
    """Mute Dask's logs, whose tracebacks would hide our one-line error messages."""
    levels = {log: log.level for log in map(logging.getLogger, _DASK_LOGS)}
    try:
        for log in levels:
            log.setLevel(logging.CRITICAL + 1)
        yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)
