"""Lets work that can save itself do so before it is stopped, here or in a worker."""

import ctypes
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager


class StopRequest(ctypes.Structure):
    """Shared with a worker's parent. No signal would do, since on Windows each of them kills."""

    _fields_ = (("is_heeded", ctypes.c_bool), ("signal", ctypes.c_int))


_request = StopRequest()


def listen_to(request: StopRequest) -> None:
    global _request
    _request = request


@contextmanager
def deferring_stops() -> Iterator[Callable[[], bool]]:
    """Gives a function that says whether to stop. The interrupt is raised at the end.

    A second Ctrl-C does not wait. SIGTERM always does, since schedulers send it more than once.
    """
    # Other threads get no signals, and may be doing other work of this kind.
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
    """Only the main thread can handle signals, so in others this does nothing."""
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
