"""Counter-based random numbers. Each depends only on its key and index, not on earlier draws."""

import numpy as np

from .._base.arrays import Array
from .._jit.compiler import compiled

Bits = np.uint64

# Each purpose has its own stream. Changing a number here would change every seeded game.
START, PILE, SPECIAL_PILE, ROLL, NOTICE_CARD, NOTICE_DIE = range(6)
CHOICE, NEXT_GAME, SPREAD, SAMPLE = range(6, 10)

# These are the constants of the generator SplitMix64.
_GOLDEN = Bits(0x9E3779B97F4A7C15)
_FIRST = Bits(0xBF58476D1CE4E5B9)
_SECOND = Bits(0x94D049BB133111EB)


@compiled
def mix(bits: Bits) -> Bits:
    """Scramble 64 bits with the finalizer of SplitMix64."""
    bits = (bits ^ (bits >> Bits(30))) * _FIRST
    bits = (bits ^ (bits >> Bits(27))) * _SECOND
    return bits ^ (bits >> Bits(31))


@compiled
def stream(seed: Bits, round_number: int, purpose: int, seat: int, tick: int) -> Bits:
    """Return the key of the random numbers for one purpose, round, seat and tick of a game."""
    return mix(mix(seed + _GOLDEN) ^ Bits(round_number << 24 | purpose << 16 | seat << 8 | tick))


@compiled
def draw(key: Bits, item: int) -> Bits:
    """Return the 64 random bits at the index `item` of a key's stream."""
    return mix(key + Bits(item + 1) * _GOLDEN)


@compiled
def below(bits: Bits, limit: int) -> int:
    """Turn the upper 32 bits of a draw into a uniform integer from 0 to `limit` - 1."""
    return np.int64((bits >> Bits(32)) * Bits(limit) >> Bits(32))  # type: ignore[return-value]


@compiled
def lower_half(bits: Bits) -> Bits:
    """Move a draw's lower 32 bits up, so that `below` gets a second, independent number from it."""
    return bits << Bits(32)


@compiled
def fraction(bits: Bits) -> float:
    """Turn a draw into a uniform number in [0, 1)."""
    return float(bits >> Bits(11)) * 2.0**-53


@compiled
def shuffle(cards: Array, count: int, key: Bits) -> None:
    """Shuffle the first `count` entries in place, by the Fisher-Yates method."""
    for last in range(count - 1, 0, -1):
        other = below(draw(key, last), last + 1)
        cards[last], cards[other] = cards[other], cards[last]
