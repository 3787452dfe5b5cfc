"""Maximum likelihood, with intervals from the profile of the likelihood."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import chdtri, ndtri, stdtrit

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import PERCENT
from dackel_env._shared import rates_by_seat

from .likelihood import DiceLikelihood, HandLikelihood
from .probes import Probe

# At a rate of exactly 0 or 1, some answers would have no chance at all.
_LOWEST, _HIGHEST = 1e-6, 1 - 1e-6
_LEVEL = 0.05
_Z = ndtri(1 - _LEVEL / 2)
_MAX_GROUPS = 20
# From rates to the log-likelihood of each probe.
_Likelihood = Callable[[Array], Array]


def estimates(probes: Sequence[Probe]) -> Array:
    """Percent, 4 × 3: for each rate its estimate, and the ends of its 95% interval."""
    # A rate that no probe bears on stays where the search starts.
    usual = np.array(rates_by_seat(Options(memory="average"))[0]) / PERCENT
    hands = [probe for probe in probes if probe.in_mind is None]
    dice = [probe for probe in probes if probe.in_mind is not None]
    rows = (
        _fitted(HandLikelihood(hands), usual[:1], _groups(hands)),
        _fitted(DiceLikelihood(dice), usual[1:], _groups(dice)),
    )
    return np.vstack([(PERCENT * part).round(2) for part in rows])


def _groups(probes: Sequence[Probe]) -> Array:
    """A number for each probe, which one participant's probes share."""
    labels = [probe.person.label or "" for probe in probes]
    return np.unique(labels, return_inverse=True)[1] % _MAX_GROUPS


def _fitted(likelihood: _Likelihood, start: Array, groups: Array) -> Array:
    best, peak = _maximum(likelihood, start)

    def end(which: int, limit: float) -> float:
        @functools.cache
        def margin(rate: float) -> float:
            def with_it(others: Array) -> Array:
                return likelihood(np.insert(others, which, rate))

            drop = peak - _maximum(with_it, np.delete(best, which))[1]
            # With the root it is nearly a straight line, whose zero takes few steps to find.
            return float(_Z - np.sqrt(2 * max(drop, 0)))

        return limit if margin(limit) >= 0 else brentq(margin, best[which], limit, xtol=1e-4)

    low, high = np.array([[end(at, _LOWEST), end(at, _HIGHEST)] for at in range(len(best))]).T
    reach = _reach_among_people(likelihood, best, groups, (high - low) / (2 * _Z))
    ends = np.minimum(low, best - reach), np.maximum(high, best + reach)
    return np.column_stack([best, *ends]).clip(0, 1)


def _reach_among_people(likelihood: _Likelihood, best: Array, groups: Array, error: Array) -> Array:
    """Half of a jackknife's interval over the participants, for each rate.

    The likelihood takes all probes for one person's, so its `error` is too small if people differ.
    Student's factor is kept for where they clearly do, since for a few people it is huge.
    """
    if (count := len(set(groups))) < 2:
        return np.zeros_like(best)

    def without(group: int) -> Array:
        return _maximum(lambda rates: likelihood(rates)[groups != group], best)[0]

    variance = (count - 1) * np.var([without(group) for group in range(count)], axis=0)
    differ = (count - 1) * variance > chdtri(count - 1, _LEVEL) * error**2
    reach: Array = np.where(differ, stdtrit(count - 1, 1 - _LEVEL / 2), _Z) * np.sqrt(variance)
    return reach


def _maximum(likelihood: _Likelihood, start: Array) -> tuple[Array, float]:
    if not len(start):
        return start, likelihood(start).sum()

    def loss(rates: Array) -> float:
        return -float(likelihood(rates).sum())

    found = minimize(loss, start, method="L-BFGS-B", bounds=[(_LOWEST, _HIGHEST)] * len(start))
    return found.x, -float(found.fun)
