"""Confidence sequences: intervals that stay valid however often one checks the results."""

import numpy as np

from dackel_env._base.arrays import Array

from .intervals import Interval

# The test by betting averages twelve gamblers, who stake these fractions of their money on every
# deal. High stakes detect a large lead soon, and low stakes detect a small lead in the end.
_STAKES = 0.95 * 0.6 ** np.arange(12)[:, None]
_BISECTION_STEPS = 40
# `critical_value_at_any_time` is smallest at about 10 times this number of deals.
_SCALE = 10


def share_at_any_time(sums: Array, counts: Array, alpha: float) -> Interval:
    """Return a win share's confidence sequence, from each deal's sum and count of games.

    A share is ruled out once betting against it has multiplied the gamblers' money by 2 / alpha.
    Against the true share the bets are fair, so by Ville's inequality that ever happens with a
    probability of at most alpha / 2 on each side.
    """
    # Equal deals are counted together. A complex number holds a deal's sum and count as one value.
    deals, times = np.unique(sums + 1j * counts, return_counts=True)
    sums, counts = deals.real, deals.imag
    return _lowest(sums, counts, times, alpha), 1 - _lowest(counts - sums, counts, times, alpha)


def difference_at_any_time(gaps: Array, counts: Array, alpha: float) -> Interval:
    """Return the confidence sequence of a difference of two shares, from each deal's gap."""
    low, high = share_at_any_time((gaps + counts) / 2, counts, alpha)
    return 2 * low - 1, 2 * high - 1


def critical_value_at_any_time(deals: int, alpha: float) -> float:
    """Return the half-width of Robbins's normal-mixture sequence, in standard errors.

    It serves ratings and adjusted shares, which have no bounds to bet within.
    """
    return float(np.sqrt((1 + _SCALE / deals) * np.log((1 + deals / _SCALE) / alpha**2)))


def _lowest(sums: Array, counts: Array, times: Array, alpha: float) -> float:
    """Find the lower end by bisection. The lower a share, the more a bet against it wins."""
    low, high = 0.0, float(times @ sums / (times @ counts))
    enough = np.log(2 / alpha * len(_STAKES))
    for _ in range(_BISECTION_STEPS if high > 0 else 0):
        share = (low + high) / 2
        gains = (sums / share - counts) / counts.max()
        is_ruled_out = np.logaddexp.reduce(np.log1p(_STAKES * gains) @ times) >= enough
        low, high = (share, high) if is_ruled_out else (low, share)
    return low
