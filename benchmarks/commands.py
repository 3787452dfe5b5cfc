"""Runs and times the `dackel` command, of this release and of the one in BASELINE."""

import os
import subprocess
import sys
import tempfile
import time

DACKEL = [sys.executable, "-m", "dackel_train"]
BASELINE = [os.environ["BASELINE"], *DACKEL[1:]] if "BASELINE" in os.environ else None


def timed(*command: object, **environment: str) -> tuple[float, str]:
    """Its seconds and its output. It runs elsewhere, since Python would import from the clone."""
    words, started = [str(word) for word in command], time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.check_output(
            words, env=os.environ | environment, cwd=folder, text=True, stderr=subprocess.DEVNULL
        )
    return time.perf_counter() - started, output
