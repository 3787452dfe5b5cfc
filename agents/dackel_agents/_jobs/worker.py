"""The life of a local worker process, and the mark by which it says whose code it runs."""

import ctypes
import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
from contextlib import suppress
from typing import Any, NamedTuple

from dackel_env import DackelError

from .._specs.pickles import dumps

READY, WARNED, RETURNED, RAISED = range(4)
_PR_SET_PDEATHSIG = 1
_LONGEST_NAME = 1024


class Mark(ctypes.Structure):
    """Shared with the parent, so that it can be read after a crash or during a hang."""

    _fields_ = (
        ("suspect", ctypes.c_int),
        ("deadline", ctypes.c_double),
        ("name", ctypes.c_char * _LONGEST_NAME),
    )

    def clear(self) -> None:
        self.suspect, self.deadline, self.name = -1, math.inf, b""


class Crash(NamedTuple):
    """A job that took its process with it, or ran past its deadline."""

    cause: str
    suspect: int | None = None
    is_late: bool = False
    name: str = ""

    def as_error(self) -> ChildProcessError:
        return ChildProcessError(f"a worker process died: {self.cause}")


_mark = Mark()


def suspect(who: int, seconds: float | None, name: str = "") -> None:
    """From here on, a crash is laid to `who`, as is taking longer than `seconds`."""
    _mark.suspect, _mark.deadline = who, time.monotonic() + (seconds or math.inf)
    _mark.name = name.encode(errors="replace")[:_LONGEST_NAME]


def acquit() -> None:
    _mark.clear()


def pack(work: Any, job: Any) -> bytes:
    try:
        return dumps((work, job))
    except (TypeError, pickle.PicklingError) as error:
        try:  # A script's class may hold what no pickle can. A worker finds it by name.
            return pickle.dumps((work, job))
        except (TypeError, AttributeError, pickle.PicklingError):
            raise DackelError(
                f"an agent cannot be sent to another process: {error}. Let its constructor make "
                "that object, or give the agent as file.py:Class"
            ) from None


def serve(pipe: Any, mark: Mark, is_alone: bool) -> None:
    global _mark
    _mark = mark
    _end_with_parent()
    if is_alone:
        with suppress(OSError):  # Agents that ask a person, and debuggers, need it.
            sys.stdin = os.fdopen(0, closefd=False)
    else:
        _use_one_thread()
    sending = threading.Lock()

    def send(kind: int, value: object) -> None:
        with sending:
            pipe.send_bytes(dumps((kind, value)))

    warnings.showwarning = lambda message, *_, **__: send(WARNED, str(message))
    send(READY, None)
    with suppress(EOFError):
        while True:
            send(*_do(pipe.recv_bytes()))


def _do(payload: bytes) -> tuple[int, object]:
    try:
        work, job = pickle.loads(payload)
        return RETURNED, work(job)
    except Exception as error:
        return RAISED, (error, traceback.format_exc())
    finally:
        acquit()
        sys.stdout.flush()


def _end_with_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setsid()  # The parent can then end us together with all that an agent has started.
    if sys.platform == "linux":  # This works even while compiled code holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _use_one_thread() -> None:
    """The user's script has been imported by now, and may have asked for more."""
    import threadpoolctl

    threadpoolctl.threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
