"""Delays Ctrl-C and SIGTERM until work, such as training, has been saved."""

import ctypes
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager


class StopRequest(ctypes.Structure):
    """Shared memory through which a parent asks its worker to stop, since signals kill on Windows.

    The worker sets `is_heeded` while it would save its work, and the parent sets `signal`.
    """

    _fields_ = (("is_heeded", ctypes.c_bool), ("signal", ctypes.c_int))


_request = StopRequest()


def listen_to(request: StopRequest) -> None:
    """Make this worker take requests to stop from the memory that it shares with its parent."""
    global _request
    _request = request


@contextmanager
def deferring_stops() -> Iterator[Callable[[], bool]]:
    """Delay Ctrl-C and SIGTERM to the end of the block, and yield a function that says if one came.

    A second Ctrl-C interrupts at once. A second SIGTERM does not, since schedulers repeat it.
    """
    # Only the main thread gets signals. Any other has a request of its own, which is never set.
    request = _request if _is_main_thread() else StopRequest()

    def note(number: int) -> None:
        if request.signal and number == signal.SIGINT:
            raise KeyboardInterrupt(number)
        request.signal = request.signal or number

    request.is_heeded = True
    try:
        with handling((signal.SIGINT, signal.SIGTERM), note):
            yield lambda: bool(request.signal)
    finally:
        number, request.signal, request.is_heeded = request.signal, 0, False
    if number:
        raise KeyboardInterrupt(number)


@contextmanager
def handling(numbers: Sequence[int], handler: Callable[[int], None]) -> Iterator[None]:
    """Handle these signals within the block. Outside the main thread, this does nothing."""
    before = {
        number: signal.signal(number, lambda received, _: handler(received))
        for number in (numbers if _is_main_thread() else ())
    }
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
