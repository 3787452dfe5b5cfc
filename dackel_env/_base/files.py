"""Files that are either whole or unchanged, and folders that one command writes at a time."""

import errno
import os
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import DackelError

_LOCK, _DRAFT = ".lock", ".draft"
# Windows cannot replace a file that is open elsewhere: access denied, or a sharing violation.
_IN_USE = (5, 32)
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1, 1, 1, 1)
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is complete and on the disk."""
    draft = path.with_name(f".{os.urandom(8).hex()}{_DRAFT}")  # Each writer has its own.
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
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def is_scratch(path: Path) -> bool:
    """Whether this is a lock or a draft. A folder with nothing else counts as empty."""
    return path.name == _LOCK or (path.name.startswith(".") and path.name.endswith(_DRAFT))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make `folder` if need be, and keep other commands out of it.

    The lock ends with its process, however that ends. Drafts that a killed one left are removed.
    """
    import filelock  # It loads asyncio, which the environment alone can do without.

    folder.mkdir(parents=True, exist_ok=True)
    # A lock that is a mere file would outlast a killed job, and bar its resume.
    lock = filelock.FileLock(folder / _LOCK, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise DackelError(f"another process is working in {folder}") from None
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        warnings.warn(
            f"the file system of {folder} has no locks; start only one command there at a time",
            stacklevel=3,
        )
    try:
        if lock.is_locked:
            _remove_drafts(folder)
        yield
    finally:
        lock.release()


def _remove_drafts(folder: Path) -> None:
    for parent, children, names in os.walk(folder):
        # A folder with a lock of its own may be in use.
        children[:] = [child for child in children if not Path(parent, child, _LOCK).exists()]
        for path in (Path(parent, name) for name in names if name.endswith(_DRAFT)):
            if is_scratch(path):
                path.unlink(missing_ok=True)
