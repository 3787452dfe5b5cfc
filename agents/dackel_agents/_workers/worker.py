"""The life of a local worker process."""

import ctypes
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from dackel_env import DackelError

from .._code.pickles import dumps
from .._code.watch import CurrentCall, report_to
from .stopping import StopRequest, listen_to

READY, WARNED, RETURNED, RAISED = range(4)
_PR_SET_PDEATHSIG = 1


class Crash(NamedTuple):
    """A job that took its process with it, or ran past its deadline."""

    cause: str
    is_late: bool = False
    name: str = ""
    """Of the users' code that was running, if any."""
    tag: int = 0

    def as_error(self) -> ChildProcessError:
        return ChildProcessError(f"a worker process died: {self.cause}")


def blame(crash: Crash, time_limit: float | None, own_code: Sequence[str]) -> str:
    """A sentence on whose code took a watched process down, as far as that is known."""
    if not crash.name:
        hint = f"; your own code in it is {', '.join(own_code)}" if own_code else ""
        return f"the process died ({crash.cause}){hint}"
    if crash.is_late:
        return f"{crash.name} ran past the time limit of {time_limit:g} s"
    return f"{crash.name} ended its process ({crash.cause})"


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


def serve(pipe: Any, call: CurrentCall, stop: StopRequest, is_alone: bool) -> None:
    report_to(call)
    listen_to(stop)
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
    except (Exception, KeyboardInterrupt) as error:
        return RAISED, (error, traceback.format_exc())
    finally:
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
