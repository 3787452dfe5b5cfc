"""Writes pinned bytes to temporary files, for code that needs a path."""

import functools
import hashlib
import tempfile
import threading
from pathlib import Path

from dackel_env._base.files import write_file

_WRITING = threading.Lock()


def copy_of(name: str, content: bytes) -> Path:
    """Return a temporary file with this name and content, which lasts until the process ends."""
    with _WRITING:
        path = Path(_scratch().name, hashlib.sha256(content).hexdigest()[:16], name)
        if not holds(path, content):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_file(path, content)
    return path


def holds(path: Path, content: bytes) -> bool:
    """Whether the file exists and has exactly this content."""
    try:
        return path.stat().st_size == len(content) and path.read_bytes() == content
    except OSError:
        return False


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="dackel-", ignore_cleanup_errors=True)
