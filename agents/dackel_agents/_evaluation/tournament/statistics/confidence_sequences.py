"""Intervals that stay valid however often one looks at them, and whenever one stops."""

import numpy as np

from dackel_env._base.arrays import Array

from .intervals import Interval

# The shares of its money that each of a dozen gamblers stakes on every deal. A bold one soon
# detects a large lead, and a careful one detects a small lead in the end.
_STAKES = 0.95 * 0.6 ** np.arange(12)[:, None]
_HALVINGS = 40
# The number of deals around which `critical_value_at_any_time` is tightest is about 10 times this.
_SCALE = 10


def share_at_any_time(sums: Array, counts: Array, alpha: float) -> Interval:
    """A confidence sequence by betting, from each deal's sum of shares and number of games.

    A share is ruled out once betting against it has multiplied the gamblers' money by 2 / alpha.
    Against the true share the bets are fair, so by Ville's inequality that ever happens with a
    chance of at most alpha / 2 on each side.
    """
    deals, times = np.unique(sums + 1j * counts, return_counts=True)
    sums, counts = deals.real, deals.imag
    return _lowest(sums, counts, times, alpha), 1 - _lowest(counts - sums, counts, times, alpha)


def difference_at_any_time(gaps: Array, counts: Array, alpha: float) -> Interval:
    low, high = share_at_any_time((gaps + counts) / 2, counts, alpha)
    return 2 * low - 1, 2 * high - 1


def critical_value_at_any_time(deals: int, alpha: float) -> float:
    """Robbins's normal mixture, in standard errors. It is for estimates that have no bounds."""
    return float(np.sqrt((1 + _SCALE / deals) * np.log((1 + deals / _SCALE) / alpha**2)))


def _lowest(sums: Array, counts: Array, times: Array, alpha: float) -> float:
    """The lower a share, the more is won against it, so halving finds the highest ruled out."""
    low, high = 0.0, float(times @ sums / (times @ counts))
    enough = np.log(2 / alpha * len(_STAKES))
    for _ in range(_HALVINGS if high > 0 else 0):
        share = (low + high) / 2
        gains = (sums / share - counts) / counts.max()
        is_ruled_out = np.logaddexp.reduce(np.log1p(_STAKES * gains) @ times) >= enough
        low, high = (share, high) if is_ruled_out else (low, share)
    return low
