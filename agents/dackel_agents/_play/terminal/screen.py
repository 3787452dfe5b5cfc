"""Controls the terminal during a game: its screen, its keys and its line input."""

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

# This moves the cursor home and erases downwards. After a full erase, some terminals would keep
# the dice in their scrollback.
_WIPE = "\x1b[H\x1b[J"
_END_OF_INPUT = b"\x04"
# A key this soon after a new screen appears is taken for a double press, meant for the one before.
DOUBLE_PRESS_SECONDS = 0.5


class Screen:
    def __init__(self) -> None:
        self.console = Console(highlight=False, markup=False, emoji=False)
        self._shown_at = time.monotonic()

    @contextmanager
    def private(self) -> Iterator[None]:
        """Use the alternate screen, which keeps no scrollback, and restore the old one after."""
        self.console.set_alt_screen(True)
        try:
            yield
        finally:
            self.show()
            self.console.set_alt_screen(False)

    def show(self, *parts: RenderableType) -> None:
        """Replace all that is on the screen."""
        if self.console.is_terminal:
            self.console.file.write(_WIPE)
        for part in parts:
            self.console.print(part)
        self.console.file.flush()
        self._shown_at = time.monotonic()

    def ask(self, prompt: str) -> str:
        """Read a line. An empty one that is the second half of a double Enter is skipped."""
        self.console.print(prompt, end=" ")
        while line := sys.stdin.buffer.readline():
            if line.strip() or not self._is_double_press():
                return line.decode(sys.stdin.encoding, "replace").strip()
        raise EOFError

    def wait(self, seconds: float, until_key: bool) -> None:
        """Wait this long, or with `until_key` until a key is pressed. No key is echoed or kept."""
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
                if until_key and not self._is_double_press():
                    return
        finally:
            termios.tcsetattr(keyboard, termios.TCSANOW, mode)

    def _is_double_press(self) -> bool:
        """Whether input that arrives now comes from a keyboard, too soon after the last `show`."""
        return sys.stdin.isatty() and time.monotonic() - self._shown_at < DOUBLE_PRESS_SECONDS
