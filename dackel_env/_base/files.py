"""Atomic writes of files, and a lock that lets one process at a time write to a folder."""

import errno
import os
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from .errors import DackelError

if TYPE_CHECKING:
    from filelock import BaseFileLock

_LOCK, _DRAFT = ".lock", ".draft"
# Windows gives one of these error codes when asked to replace a file that is open elsewhere.
_IN_USE = (5, 32)
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1, 1, 1, 1)
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` once it is complete and flushed to the disk."""
    draft = path.with_name(f".{os.urandom(8).hex()}{_DRAFT}")  # Writers never share a name.
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _move(draft, path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def _move(draft: Path, path: Path) -> None:
    for pause in _PAUSES:
        try:
            draft.replace(path)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
            time.sleep(pause)
    raise PermissionError(errno.EACCES, "Close the program that has this file open")


def write_file(path: Path, content: bytes | str) -> None:
    """Write a file atomically: after a crash, it holds either the old or the new content."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def append_line(path: Path, line: bytes) -> None:
    """Append a whole line or nothing, so that a full disk does not damage the file."""
    with path.open("a+b", buffering=0) as file:
        size = file.tell()
        file.seek(max(size - 1, 0))
        if file.read(1) not in (b"", b"\n"):  # A killed process has left half a line.
            line = b"\n" + line
        # The system never mixes a single write with that of another process.
        if file.write(line) < len(line):
            file.truncate(size)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
        os.fsync(file.fileno())


def is_scratch(path: Path) -> bool:
    """Whether this is a lock file or an unfinished write. Those alone leave a folder empty."""
    return path.name == _LOCK or (path.name.startswith(".") and path.name.endswith(_DRAFT))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create `folder` if needed, and keep other processes out of it for the `with` block.

    The lock ends with its process, even a killed one. Unfinished writes that an earlier process
    left behind are removed.
    """
    folder.mkdir(parents=True, exist_ok=True)
    lock = take_lock(folder / _LOCK, f"another process is working in {folder}")
    try:
        if lock.is_locked:
            _remove_drafts(folder)
        yield
    finally:
        lock.release()


def take_lock(path: Path, refusal: str) -> "BaseFileLock":
    """Lock a file until this process ends or releases it, or raise `refusal` if it is taken."""
    import filelock  # It is imported late because it loads asyncio, which slows every start.

    # A soft lock is only a marker file, which would outlast a killed job and block its resume.
    lock = filelock.FileLock(path, blocking=False, fallback_to_soft=False, thread_local=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise DackelError(refusal) from None
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        warnings.warn(
            f"the file system of {path.parent} has no locks; run one command there at a time",
            stacklevel=4,
        )
    return lock


def _remove_drafts(folder: Path) -> None:
    for parent, children, names in os.walk(folder):
        # Subfolders with their own lock file are skipped, since another process may be writing.
        children[:] = [child for child in children if not Path(parent, child, _LOCK).exists()]
        for path in (Path(parent, name) for name in names if name.endswith(_DRAFT)):
            if is_scratch(path):
                path.unlink(missing_ok=True)
