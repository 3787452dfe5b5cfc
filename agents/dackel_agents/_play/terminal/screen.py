"""The terminal during a game."""

import os
import select
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType

from dackel_env import DackelError

try:
    import termios
    import tty
except ImportError:
    raise DackelError("dackel play needs a POSIX terminal; on Windows, add --web") from None

# Home, then erase downwards. Some terminals push the screen into the scrollback on a full erase.
_WIPE = "\x1b[H\x1b[J"
_END_OF_INPUT = b"\x04"


class Screen:
    def __init__(self) -> None:
        self.console = Console(highlight=False, markup=False, emoji=False)

    @contextmanager
    def private(self) -> Iterator[None]:
        """The alternate screen keeps no scrollback, and gives the old screen back afterwards."""
        self.console.set_alt_screen(True)
        try:
            yield
        finally:
            self.show()
            self.console.set_alt_screen(False)

    def show(self, *parts: RenderableType) -> None:
        if self.console.is_terminal:
            self.console.file.write(_WIPE)
        for part in parts:
            self.console.print(part)
        self.console.file.flush()

    def ask(self, prompt: str) -> str:
        self.console.print(prompt, end=" ")
        if not (line := sys.stdin.buffer.readline()):
            raise EOFError
        return line.decode(sys.stdin.encoding, "replace").strip()

    def wait(self, seconds: float, until_key: bool) -> None:
        """Keys that do not end the wait are dropped, unseen."""
        if not sys.stdin.isatty():
            time.sleep(seconds)
            return
        keyboard, deadline = sys.stdin.fileno(), time.monotonic() + seconds
        mode = termios.tcgetattr(keyboard)
        try:
            tty.setcbreak(keyboard, termios.TCSANOW)
            while select.select([keyboard], [], [], max(deadline - time.monotonic(), 0))[0]:
                keys = os.read(keyboard, 1024)
                if not keys or _END_OF_INPUT in keys:
                    raise EOFError
                if until_key:
                    return
        finally:
            termios.tcsetattr(keyboard, termios.TCSANOW, mode)
