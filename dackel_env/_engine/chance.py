"""Counter-based chance: a draw depends on its key alone, never on earlier draws."""

import numpy as np

from .._base.arrays import Array
from .._jit.compiler import compiled

Bits = np.uint64

# What a draw is for. The numbers are part of the environment's version.
START, PILE, SPECIAL_PILE, ROLL, NOTICE_CARD, NOTICE_DIE = range(6)
CHOICE, NEXT_GAME, SPREAD, SAMPLE = range(6, 10)

# The constants of SplitMix64.
_GOLDEN = Bits(0x9E3779B97F4A7C15)
_FIRST = Bits(0xBF58476D1CE4E5B9)
_SECOND = Bits(0x94D049BB133111EB)


@compiled
def mix(bits: Bits) -> Bits:
    bits = (bits ^ (bits >> Bits(30))) * _FIRST
    bits = (bits ^ (bits >> Bits(27))) * _SECOND
    return bits ^ (bits >> Bits(31))


@compiled
def stream(seed: Bits, round_number: int, purpose: int, seat: int, tick: int) -> Bits:
    """The key of one series of draws."""
    return mix(mix(seed + _GOLDEN) ^ Bits(round_number << 24 | purpose << 16 | seat << 8 | tick))


@compiled
def draw(key: Bits, item: int) -> Bits:
    return mix(key + Bits(item + 1) * _GOLDEN)


@compiled
def below(bits: Bits, limit: int) -> int:
    """A whole number under `limit`, from the upper half of a draw."""
    return np.int64((bits >> Bits(32)) * Bits(limit) >> Bits(32))  # type: ignore[return-value]


@compiled
def lower_half(bits: Bits) -> Bits:
    """A second, independent input for `below`."""
    return bits << Bits(32)


@compiled
def fraction(bits: Bits) -> float:
    return float(bits >> Bits(11)) * 2.0**-53


@compiled
def shuffle(cards: Array, count: int, key: Bits) -> None:
    for last in range(count - 1, 0, -1):
        other = below(draw(key, last), last + 1)
        cards[last], cards[other] = cards[other], cards[last]
