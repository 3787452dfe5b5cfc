"""Choosing a folder for results without overwriting anything."""

from pathlib import Path

from dackel_env import DackelError
from dackel_env._base.files import is_scratch


def require_free(folder: Path, kind: str, *marks: str) -> None:
    """Refuse a folder that already holds other files than those of this `kind` of result.

    `marks` are glob patterns. If one of them matches, the folder holds an earlier result of the
    same kind, which the caller will continue.
    """
    if not folder.exists() or any(any(folder.glob(mark)) for mark in marks):
        return
    if not folder.is_dir() or not all(map(is_scratch, folder.iterdir())):
        raise DackelError(f"{folder} exists already, and holds no {kind}. Choose another folder")


def unused_path(wanted: Path) -> Path:
    """Return `wanted`, or if that exists, the first of `wanted-2`, `wanted-3`, … that does not."""
    path, number = wanted, 1
    while path.exists():
        number += 1
        path = wanted.with_name(f"{wanted.name}-{number}")
    return path
