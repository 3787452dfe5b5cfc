"""Keeps each kernel's machine code on disk, in a file named by a hash of all that it depends on.

This replaces numba's own cache, which misses a change to a called function, trusts a damaged file,
and keeps an index in which two processes that save at once can mix up their entries.
"""

import hashlib
import inspect
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target

from .._base.files import write_file
from .fingerprint import fingerprint

_CHECKSUM_SIZE = hashlib.sha256().digest_size


class Cache(NullCache):
    """The cache of one kernel. If a file is missing or damaged, the kernel is compiled again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._name_for = cache(self._name)

    @property
    def can_store(self) -> bool:
        return self._folders[1] is not None

    def holds(self, signature: Any) -> bool:
        return self._read(signature) is not None

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            if content := self._read(signature):
                context.refresh()
                return CompileResult._rebuild(context, *pickle.loads(content))  # noqa: SLF001
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        _, folder = self._folders
        if folder and not result.library.has_dynamic_globals:
            with suppress(Exception):
                content = serialize.dumps(result._reduce())  # noqa: SLF001
                checksum = hashlib.sha256(content).digest()
                write_file(folder / self._name_for(signature), checksum + content)

    def _read(self, signature: Any) -> bytes | None:
        for folder in self._folders[0]:
            with suppress(Exception):
                stored = (folder / self._name_for(signature)).read_bytes()
                checksum, content = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
                if hashlib.sha256(content).digest() == checksum:
                    return content
        return None

    def _name(self, signature: Any) -> str:
        cpu = cpu_target.target_context.codegen().magic_tuple()
        return f"{self._function.__name__}-{fingerprint(self._function, signature, cpu)}.nbc"

    @cached_property
    def _folders(self) -> tuple[list[Path], Path | None]:
        """The folders to read from, and the first one that can be written, if there is one.

        Read-only folders are read too, since an install may have been filled before it was locked.
        """
        readable = []
        for folder in _candidates(self._function):
            readable.append(folder)
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryFile(dir=folder):
                    return readable, folder
        return readable, None


def _candidates(function: Callable[..., Any]) -> Iterator[Path]:
    if chosen := getattr(numba.config, "CACHE_DIR", ""):
        yield Path(chosen, "dackel-drauf").absolute()
    else:
        yield Path(inspect.getfile(function)).parent / "__pycache__"
    with suppress(RuntimeError):  # There may be no home folder.
        yield Path(platformdirs.user_cache_dir("dackel-drauf"), "compiled")
    with suppress(OSError):
        yield _own_temporary_folder()


def _own_temporary_folder() -> Path:
    """Return a folder that only this user can write to, since cached files are run as code."""
    if sys.platform == "win32":  # Each user has a temporary folder of their own.
        return Path(tempfile.gettempdir(), "dackel-drauf")
    folder = Path(tempfile.gettempdir(), f"dackel-drauf-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise PermissionError(folder)
    return folder
