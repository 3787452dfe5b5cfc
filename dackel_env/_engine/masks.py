"""Legal actions as bits and as a mask. Tables of bit patterns beat a loop over 23 actions."""

import numpy as np

from .compiler import Array, compiled
from .intrinsics import as_bits, copy, count_bits, record_at
from .terms import ACTIONS, ANIMALS, HIDE, NOBODY, PASS

_PARTS = np.dtype(
    [("lay", "i1", ANIMALS), ("hide", "i1", ANIMALS), ("others", "i1", ACTIONS - PASS)]
)
_ONE_PART = 2**ANIMALS - 1
# For each pattern of a part: its bits as bytes, and the places of those that are set.
_SPELT_OUT = (np.arange(_ONE_PART + 1)[:, None] >> np.arange(ANIMALS) & 1).astype(np.int8)
_PLACES = np.argsort(-_SPELT_OUT, kind="stable").astype(np.int8)


@compiled
def write_mask(legal: int, mask: Array) -> None:
    parts = record_at(mask, _PARTS)
    copy(parts.lay, _SPELT_OUT[legal & _ONE_PART])
    copy(parts.hide, _SPELT_OUT[legal >> HIDE & _ONE_PART])
    copy(parts.others, _SPELT_OUT[legal >> PASS])


@compiled
def legal_before(legal: int, action: int) -> int:
    return count_bits(legal & (1 << action) - 1)


@compiled
def any_legal(mask: Array, uniform: float) -> int:
    """The legal action that a number in [0, 1) picks, or NOBODY if there is none."""
    legal = as_bits(mask, ACTIONS)
    skip = int(uniform * count_bits(legal))
    part = ANIMALS * ((legal_before(legal, HIDE) <= skip) + (legal_before(legal, PASS) <= skip))
    action = part + _PLACES[legal >> part & _ONE_PART, skip - legal_before(legal, part)]
    return action if legal else NOBODY
