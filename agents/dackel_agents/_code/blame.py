"""Error messages that name the user's code that failed."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dackel_env import DackelError

from .namespace import PREFIX
from .watch import watched


@contextmanager
def blamed(who: str, building: bool = False) -> Iterator[None]:
    """Turn any exception in this block into a `DackelError` that names `who` and the line."""
    try:
        with watched(who, building):
            yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        places = [
            f", in line {line} of {Path(frame.f_code.co_filename).name}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if str(frame.f_globals.get("__name__")).startswith(PREFIX)
        ]
        cause = f"{type(error).__name__}: {error}"
        raise DackelError(f"{who} raised {cause}{''.join(places[-1:])}") from error


def described(value: object) -> str:
    """Describe a value's type and shape, for a message about a wrong return value."""
    if hasattr(value, "shape"):
        return f"{getattr(value, 'dtype', 'an array')} of shape {tuple(value.shape)}"
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of {len(value)}"
    return "None" if value is None else f"a {type(value).__name__}"
