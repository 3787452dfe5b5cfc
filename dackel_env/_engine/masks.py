"""Legal actions as bits and as a mask. Tables of bit patterns beat a loop over 23 actions."""

import numpy as np

from .._base.arrays import Array
from .._base.terms import ACTIONS, ANIMALS, HIDE, NOBODY, PASS
from .._jit.compiler import compiled
from .._jit.intrinsics import copy, count_bits, record_at

_PARTS = np.dtype(
    [("lay", "i1", ANIMALS), ("hide", "i1", ANIMALS), ("others", "i1", ACTIONS - PASS)]
)
_ONE_PART = 2**ANIMALS - 1
# For each pattern of a part, its bits as bytes.
_BITS_AS_BYTES = (np.arange(_ONE_PART + 1)[:, None] >> np.arange(ANIMALS) & 1).astype(np.int8)


@compiled
def write_mask(legal: int, mask: Array) -> None:
    parts = record_at(mask, _PARTS)
    copy(parts.lay, _BITS_AS_BYTES[legal & _ONE_PART])
    copy(parts.hide, _BITS_AS_BYTES[legal >> HIDE & _ONE_PART])
    copy(parts.others, _BITS_AS_BYTES[legal >> PASS])


@compiled
def any_legal(legal: int, uniform: float) -> int:
    """The legal action that a number in [0, 1) picks, or NOBODY if there is none.

    It halves the bits without a branch, so that a loop over games can be vectorised.
    """
    action, skip = 0, int(uniform * count_bits(legal))
    for half in (16, 8, 4, 2, 1):
        if count_bits(legal & (1 << action + half) - 1) <= skip:
            action += half
    return action if legal else NOBODY
