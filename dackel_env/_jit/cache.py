"""Keeps a kernel's machine code on disk, in a file named after all that it was made from.

Numba's own cache misses a change to a callee, trusts a damaged file, and keeps an index in which
two processes that save at once can mix up their entries.
"""

import contextlib
import hashlib
import pickle
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize, sigutils
from numba.core.caching import CompileResultCacheImpl, NullCache

from .._base.files import write_file
from .fingerprint import fingerprint

_CHECKSUM_SIZE = hashlib.sha256().digest_size


class Cache(NullCache):
    """Whatever goes wrong with a file, the kernel is compiled as if there were none."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._file(signature, context.codegen()).read_bytes()
            checksum, content = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
            if hashlib.sha256(content).digest() != checksum:
                return None
            context.refresh()
            return self._packer.rebuild(context, pickle.loads(content))
        except Exception:
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):
            if self._packer.check_cachable(result):
                content = serialize.dumps(self._packer.reduce(result))
                path = self._file(signature, result.codegen)
                path.parent.mkdir(parents=True, exist_ok=True)
                write_file(path, hashlib.sha256(content).digest() + content)

    @cached_property
    def _packer(self) -> Any:
        """It also finds a folder that is writable, and raises if there is none."""
        return CompileResultCacheImpl(self._function)

    def _file(self, signature: Any, codegen: Any) -> Path:
        folder = Path(self._packer.locator.get_cache_path())
        chosen = getattr(numba.config, "CACHE_DIR", "")
        if chosen and folder.is_relative_to(chosen):
            folder = Path(chosen, "dackel-drauf")  # All installs can share it.
        arguments, _ = sigutils.normalize_signature(signature)
        cpu = codegen.magic_tuple()
        return (
            folder / f"{self._function.__name__}-{fingerprint(self._function, arguments, cpu)}.nbc"
        )
