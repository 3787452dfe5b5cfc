"""Turns an annotated `Protocol` into a structured dtype, so that a field is declared once."""

from dataclasses import dataclass
from typing import Any, get_type_hints

import numpy as np

from .._base.arrays import Array


@dataclass(frozen=True)
class Field:
    """One field of a record. Its entries are 0 to `high`, and `meaning` is shown in the docs."""

    shape: tuple[int, ...] = ()
    high: int = 1
    meaning: str = ""
    dtype: type = np.int8


def fields_of(protocol: type) -> dict[str, Field]:
    hints = get_type_hints(protocol, include_extras=True)
    return {name: hint.__metadata__[0] for name, hint in hints.items()}


def dtype_of(fields: dict[str, Field]) -> np.dtype[Any]:
    return np.dtype([(name, f.dtype, f.shape) for name, f in fields.items()], align=True)


def highs_of(fields: dict[str, Field]) -> Array:
    """Return the upper bound of each entry, for the fields laid end to end as one int8 vector."""
    return np.concatenate([np.full(f.shape, f.high, np.int8).ravel() for f in fields.values()])
