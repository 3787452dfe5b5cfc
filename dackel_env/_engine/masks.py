"""Turns the engine's legal actions, one bit each, into a mask or a random choice."""

import numpy as np

from .._base.arrays import Array
from .._base.terms import ACTIONS, ANIMALS, HIDE, NOBODY, PASS
from .._jit.compiler import compiled
from .._jit.intrinsics import copy, count_bits, record_at

_PARTS = np.dtype(
    [("lay", "i1", ANIMALS), ("hide", "i1", ANIMALS), ("others", "i1", ACTIONS - PASS)]
)
_ONE_PART = 2**ANIMALS - 1
# Row n of this table holds the nine bits of the number n, one per byte.
_BITS_AS_BYTES = (np.arange(_ONE_PART + 1)[:, None] >> np.arange(ANIMALS) & 1).astype(np.int8)


@compiled
def write_mask(legal: int, mask: Array) -> None:
    """Write the bits of `legal` as 23 booleans. Three table lookups are faster than a loop."""
    parts = record_at(mask, _PARTS)
    copy(parts.lay, _BITS_AS_BYTES[legal & _ONE_PART])
    copy(parts.hide, _BITS_AS_BYTES[legal >> HIDE & _ONE_PART])
    copy(parts.others, _BITS_AS_BYTES[legal >> PASS])


@compiled
def any_legal(legal: int, uniform: float) -> int:
    """Return the legal action that a number in [0, 1) picks, or NOBODY if there is none.

    It is a binary search over the bits without branches, so a loop over games can be vectorised.
    """
    action, skip = 0, int(uniform * count_bits(legal))
    for half in (16, 8, 4, 2, 1):
        if count_bits(legal & (1 << action + half) - 1) <= skip:
            action += half
    return action if legal else NOBODY
