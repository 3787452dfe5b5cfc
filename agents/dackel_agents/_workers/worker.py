"""The code that runs in a local worker process, and the messages that it sends its parent."""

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

# These are the kinds of message that a worker sends.
READY, WARNED, RETURNED, RAISED = range(4)
_PR_SET_PDEATHSIG = 1


class Crash(NamedTuple):
    """Takes the place of a job's result if the job killed its process or ran past its deadline."""

    cause: str
    is_late: bool = False
    name: str = ""
    """The name of the user's code that was running, or an empty string if none was."""
    tag: int = 0
    """The number that the caller gave that code, such as an entrant's index in a tournament."""

    def as_error(self) -> ChildProcessError:
        return ChildProcessError(f"a worker process died: {self.cause}")


def blame(crash: Crash, time_limit: float | None, own_code: Sequence[str]) -> str:
    """Return a sentence that says whose code caused a crash, as far as that is known."""
    if not crash.name:
        hint = f"; your own code in it is {', '.join(own_code)}" if own_code else ""
        return f"the process died ({crash.cause}){hint}"
    if crash.is_late:
        return f"{crash.name} ran past the time limit of {time_limit:g} s"
    return f"{crash.name} ended its process ({crash.cause})"


def pack(work: Any, job: Any) -> bytes:
    """Pickle a job and its function for another process, together with users' code."""
    try:
        return dumps((work, job))
    except (TypeError, pickle.PicklingError) as error:
        # A script's class may hold objects that cannot be pickled. Plain pickle sends only its
        # name, which a local worker looks up in that script.
        try:
            return pickle.dumps((work, job))
        except (TypeError, AttributeError, pickle.PicklingError):
            raise DackelError(
                f"an agent cannot be sent to another process: {error}. Let its constructor make "
                "that object, or give the agent as file.py:Class"
            ) from None


def serve(pipe: Any, call: CurrentCall, stop: StopRequest, is_alone: bool) -> None:
    """Do the jobs that come through the pipe, until the parent closes it."""
    report_to(call)
    listen_to(stop)
    _end_with_parent()
    if is_alone:
        with suppress(OSError):  # Debuggers, and agents that ask a person, need standard input.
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
    """Leave Ctrl-C to the parent, and make sure that this process dies when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setsid()  # In a new process group, we are killed together with our own children.
    if sys.platform == "linux":  # Unlike the thread below, this works while code holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _use_one_thread() -> None:
    """Limit libraries to one thread again, since the user's script may have raised that limit."""
    import threadpoolctl

    threadpoolctl.threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
