"""Resolves the paths that users type, also in the form `file.py:Name`."""

from pathlib import Path

from dackel_env import DackelError


def split_member(text: str, folder: Path) -> tuple[Path | str, str] | None:
    """Split `file.py:Name` or `module:Name` into its two parts. Return None for other text."""
    source, colon, member = text.rpartition(":")
    if colon and member.isidentifier() and source.endswith(".py"):
        if not exists(path := path_from(folder, source)):
            raise DackelError(f"{text!r}: there is no file {path}")
        return path, member
    if colon and all(word.isidentifier() for word in (member, *source.split("."))):
        return source, member
    return None


def path_from(folder: Path, text: str) -> Path:
    """Make a typed path absolute from `folder`. It may use `~` and backslashes."""
    path = Path(text.replace("\\", "/") if not exists(folder / text) else text)
    return (
        folder / (Path.home() / path.relative_to("~") if path.parts[:1] == ("~",) else path)
    ).absolute()


def exists(path: Path) -> bool:
    """Like `Path.exists`, but False for text that cannot be a path, such as a very long one."""
    try:
        return path.exists()
    except (OSError, ValueError):
        return False
