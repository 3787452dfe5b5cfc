"""Compiles kernels on other cores, before they are called.

Numba compiles one function at a time, so each kernel gets a process of its own, which leaves it in
the cache and ends. If that fails, the kernel is compiled when it is called, like any other.
On two cores, this shortens a first command by 5 to 9 seconds.
"""

import atexit
import functools
import importlib
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import numba

from .._base.machine import cores
from .announcement import is_main_process

# A job is a kernel and the types of its arguments.
Job = tuple[Any, tuple[Any, ...]]

# The number of processes is limited, since each takes a few hundred megabytes.
_MOST_PROCESSES = 3


def start(kernel: Any, signature: tuple[Any, ...]) -> None:
    """Have another process compile this kernel. Workers skip that, since all cores are in use."""
    if is_main_process():
        _helpers(os.getpid()).add((kernel, signature))


def finish(kernel: Any, signature: tuple[Any, ...]) -> None:
    """Wait while another process compiles this kernel, and compile queued ones meanwhile."""
    _helpers(os.getpid()).finish((kernel, signature))


class _Helpers:
    def __init__(self) -> None:
        self._jobs: dict[Job, Future[None]] = {}
        self._queue: SimpleQueue[tuple[Job, Future[None]]] = SimpleQueue()
        # Numba's count can be lowered by the user, but ignores a container's CPU quota.
        usable = min(getattr(numba.config, "NUMBA_NUM_THREADS", 1), cores())
        self._spare_cores = min(usable - 1, _MOST_PROCESSES)
        self._running: set[subprocess.Popen[bytes]] = set()
        self._starting = threading.Lock()
        self._is_ending = False
        atexit.register(self._end)

    def add(self, job: Job) -> None:
        if job not in self._jobs:
            self._jobs[job] = Future()
            self._queue.put((job, self._jobs[job]))
            if self._spare_cores:
                self._spare_cores -= 1
                # Python would wait for a `ThreadPoolExecutor` to work off its queue before it ends.
                threading.Thread(target=self._serve, name="dackel-compiler", daemon=True).start()

    def finish(self, job: Job) -> None:
        if (wanted := self._jobs.pop(job, None)) and not wanted.cancel():
            for (kernel, signature), other in reversed(list(self._jobs.items())):
                if not wanted.done() and other.cancel():
                    kernel.compile(signature)
            wanted.result()

    def _serve(self) -> None:
        while True:
            job, future = self._queue.get()
            if future.set_running_or_notify_cancel():
                with suppress(Exception):
                    self._run(*job)
                future.set_result(None)

    def _run(self, kernel: Any, signature: tuple[Any, ...]) -> None:
        order = pickle.dumps((kernel.__module__, kernel.__name__, signature))
        with self._starting:
            if self._is_ending:
                return
            process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-c",
                    f"import {__name__} as ahead; ahead.compile_and_exit()",
                ],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            self._running.add(process)
        process.communicate(order)
        self._running.remove(process)

    def _end(self) -> None:
        with self._starting:
            self._is_ending = True
        for process in list(self._running):
            process.kill()
            process.wait()


@functools.cache
def _helpers(process: int) -> _Helpers:
    """Return this process's helpers. Its id is the cache key, since a fork inherits no threads."""
    return _Helpers()


def compile_and_exit() -> None:
    """Compile the kernel that standard input names, and exit. A helper process runs this."""
    module, name, signature = pickle.load(sys.stdin.buffer)
    getattr(importlib.import_module(module), name).compile(signature)
    os._exit(0)  # Freeing what the compiler has made would keep the caller waiting.
