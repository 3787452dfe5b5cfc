"""Confidence intervals and ratings. Their unit is the deal, since its games share their luck."""

from typing import NamedTuple

import numpy as np
from scipy import special

from dackel_env._base.arrays import Array

Interval = tuple[float, float]
ALPHA = 0.05
# A difference of 1 in log-strength is this many Elo points.
ELO = 400 / np.log(10)
# A wide normal prior on each log-strength keeps it finite for an agent that never wins.
PRIOR_PRECISION = 0.01
# A standard error below this is only rounding: all deals gave the same result.
_NO_SPREAD = 1e-12
# One unusual move of a good agent changes a deal's adjusted share by about this much at most.
_RARE_MOVE = 0.1


def critical_value(deals: int) -> float:
    """Return the quantile of Student's t for a two-sided 95% interval over this many deals."""
    return float(special.stdtrit(max(deals - 1, 1), 1 - ALPHA / 2))


def mean_and_error(sums: Array, counts: Array) -> tuple[float, float]:
    """Return the mean per game and its standard error, from each deal's sum and count of games."""
    deals, mean = len(sums), float(sums.sum() / counts.sum())
    if deals < 2:
        return mean, np.inf
    spread = np.sqrt(((sums - mean * counts) ** 2).sum() * deals / (deals - 1))
    return mean, float(spread / counts.sum())


def share_with_interval(sums: Array, counts: Array | None = None) -> tuple[float, Interval]:
    """Return a win share and its Wilson interval, from each deal's sum and count of games.

    The sample size is the number of independent games that would have the deals' variance.
    Unlike mean ± error, it stays within [0, 1] and keeps a width when no game is won.
    """
    counts = np.ones(len(sums)) if counts is None else counts
    share, error = mean_and_error(sums, counts)
    deals, z = len(sums), critical_value(len(sums))
    games = share * (1 - share) / error**2 if _NO_SPREAD < error < np.inf else deals
    centre = (share + z * z / (2 * games)) / (1 + z * z / games)
    half = z * np.sqrt(share * (1 - share) / games + (z / (2 * games)) ** 2) / (1 + z * z / games)
    return share, (float(np.clip(centre - half, 0, share)), float(np.clip(centre + half, share, 1)))


def difference_with_interval(sums: Array, counts: Array) -> tuple[float, Interval]:
    """Return a difference of two win shares and its t interval, from each deal's difference."""
    difference, error = mean_and_error(sums, counts)
    deals, z = len(sums), critical_value(len(sums))
    half = z * error
    if error < _NO_SPREAD:
        # All deals agree. By Wilson's bound, a share z² / (deals + z²) of all possible deals could
        # still differ from them, and it is assumed to differ as much as it can.
        half = z * z / (deals + z * z) * (1 + abs(difference))
    return difference, (max(difference - half, -1.0), min(difference + half, 1.0))


def adjusted_with_interval(sums: Array, counts: Array, errors: float) -> tuple[float, Interval]:
    """Return an adjusted win share, and an interval of `errors` standard errors to each side.

    If an agent mostly plays as the judge does, all its variance comes from a few deals. A short
    tournament may hold none of those, so one is added to the variance. The result is clipped to
    [0, 1], since one game's adjusted share may lie outside.
    """
    mean, error = mean_and_error(sums, counts)
    half = errors * np.hypot(error, _RARE_MOVE / len(sums))
    low, share, high = np.clip([mean - half, mean, mean + half], 0, 1).tolist()
    return share, (low, high)


class Ratings(NamedTuple):
    """Each agent's rating and its standard errors, in Elo points."""

    rating: Array
    """The ratings of all agents have a mean of 0."""
    error: Array
    relative_error: Array
    """The standard error of the distance from the mean of the agents that both won and lost.

    An agent that never or always won has a very uncertain rating, which inflates every `error`.
    """


def ratings(seated: Array, shares: Array, deal: Array, agents: int) -> Ratings:
    """Fit Plackett-Luce strengths for the first place, with sandwich errors over deals.

    A seat wins in proportion to exp(strength), which at two seats is the Bradley-Terry model.
    `seated` and `shares` are games × seats, and `deal` has an entry per game.
    """
    # The fit needs only each seating's number of games and each agent's wins, so it is cheap.
    codes = seated.astype(np.int64) @ agents ** np.arange(seated.shape[1])
    _, example, seating, games = np.unique(codes, True, True, True)
    seats = (seated[example, :, None] == np.arange(agents)).sum(1)
    wins = np.bincount(seated.ravel(), shares.ravel(), agents)
    strength = np.zeros(agents)
    for _ in range(200):  # This is Newton's method, with steps of at most 1.
        expected = seats * np.exp(strength - strength.max())
        expected /= expected.sum(-1, keepdims=True)
        weighted = expected * games[:, None]
        curvature = np.diag(weighted.sum(0) + PRIOR_PRECISION) - weighted.T @ expected
        change = np.linalg.solve(curvature, wins - weighted.sum(0) - PRIOR_PRECISION * strength)
        strength += change / max(np.abs(change).max(), 1)
        if np.abs(change).max() < 1e-10:
            break

    deals = int(deal.max()) + 1
    weights = np.exp(strength - strength.max())[seated[example]]
    surprise = shares - (weights / weights.sum(-1, keepdims=True))[seating]
    cells = (deal[:, None].astype(np.int64) * agents + seated).ravel()
    scores = np.bincount(cells, surprise.ravel(), deals * agents).reshape(deals, agents)
    noise = scores.T @ scores * deals / max(deals - 1, 1) + PRIOR_PRECISION * np.eye(agents)
    if np.ptp(scores, axis=0).max() < _NO_SPREAD:
        # All deals agree, so their variance would be 0. The model's own variance is used instead.
        noise = curvature

    def error(among: Array) -> Array:
        centred = (np.eye(agents) - among / among.sum()) @ np.linalg.inv(curvature)
        return np.asarray(ELO * np.sqrt(np.diag(centred @ noise @ centred.T).clip(0)))

    everyone, is_bounded = np.ones(agents), (wins > 0) & (wins < games @ (seats > 0))
    relative = error(is_bounded if is_bounded.sum() > 1 else everyone)
    return Ratings(ELO * (strength - strength.mean()), error(everyone), relative)
