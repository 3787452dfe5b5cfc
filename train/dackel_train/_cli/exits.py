"""Ends a command with a message and an exit status when something goes wrong."""

import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

BAD_INPUT, FAILED = 2, 1


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn expected errors, Ctrl-C and SIGTERM into a message and an exit status."""

    def interrupt(number: int, _: object) -> None:
        raise KeyboardInterrupt(number)

    def report_thread(died: threading.ExceptHookArgs) -> None:
        # TensorBoard's thread raises an OSError again in the main thread, which reports it.
        if not issubclass(died.exc_type, OSError):
            hook(died)

    handler = signal.signal(signal.SIGTERM, interrupt)
    hook, threading.excepthook = threading.excepthook, report_thread
    try:
        from dackel_agents._core.outage import OutageError
        from dackel_agents._core.table import AgentError
        from dackel_env import DackelError

        try:
            with _plain_warnings():
                yield
        except BrokenPipeError:
            raise  # Typer exits quietly if the program that reads the output has ended.
        except (AgentError, OutageError, OSError, FloatingPointError, MemoryError) as error:
            fail(_with_notes(error), FAILED)
        except DackelError as error:
            fail(_with_notes(error), BAD_INPUT)
    except KeyboardInterrupt as error:
        typer.echo("\n".join(["Stopped.", *getattr(error, "__notes__", ())]), err=True)
        raise typer.Exit(128 + (error.args[0] if error.args else signal.SIGINT)) from None
    finally:
        signal.signal(signal.SIGTERM, handler)
        threading.excepthook = hook


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Print each warning once, as one line without its source code."""
    said = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if (line := " ".join(str(message).split())) not in said:
            said.add(line)
            print(f"Warning: {line}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


def _with_notes(error: BaseException) -> str:
    return "\n".join([str(error) or type(error).__name__, *getattr(error, "__notes__", ())])


def fail(message: str, status: int) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(status)
