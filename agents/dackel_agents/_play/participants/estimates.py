"""Finds the most likely memory rates, and a 95% interval for each."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import chdtri, ndtri, stdtrit

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import PERCENT
from dackel_env._shared import rates_by_seat

from .answers import DiceAnswers, HandAnswers
from .likelihood import Likelihood
from .probes import ProbedRound

# At a rate of exactly 0 or 1, some answers would be impossible.
_LOWEST, _HIGHEST = 1e-6, 1 - 1e-6
_LEVEL = 0.05
_Z = ndtri(1 - _LEVEL / 2)
# With one person, twice the drop of the log-likelihood at the true rate averages about 1.2 in
# simulations, instead of 1. Bartlett's correction allows for that, and fades with more people.
_BARTLETT = 0.2
# The jackknife fits once for each group that it leaves out, so many people share a few groups.
_MAX_GROUPS = 20
_FEW_PEOPLE = 7


def estimates(rounds: Sequence[ProbedRound]) -> Array:
    """Return each rate's estimate and the two ends of its 95% interval: 4 × 3, in percent."""
    # A rate that no probe depends on keeps its value in `average`, and may be anything.
    start = np.array(rates_by_seat(Options(memory="average"))[0]) / PERCENT
    rows = np.column_stack([start, np.zeros(4), np.ones(4)])
    people = np.array([each.person for each in rounds])
    if rounds:
        hands = HandAnswers([each.hand for each in rounds])
        likelihood = Likelihood(hands.probabilities, 1, people)
        rows[:1] = _fitted(likelihood, start[:1])
    if dice_probes := [each.dice for each in rounds if each.dice]:
        # An animal that the person only guessed was not in mind during the look at the dice.
        hand_rate = rows[:1, 0]
        styles = likelihood.attentive_styles(hand_rate)
        in_mind = np.einsum("pak,pk->pa", hands.noticed(hand_rate), styles)
        has_dice = np.array([each.dice is not None for each in rounds])
        dice = DiceAnswers(dice_probes, in_mind[has_dice])
        rows[1:] = _fitted(Likelihood(dice.probabilities, 3, people[has_dice]), start[1:])
    return (PERCENT * rows).round(2)


def _fitted(likelihood: Likelihood, start: Array) -> Array:
    """Return rates × 3. The interval is the profile likelihood's, or the jackknife's if wider."""
    best, peak = _maximum(likelihood.log, start)
    bartlett = 1 + _BARTLETT / likelihood.people

    def end(which: int, limit: float) -> float:
        @functools.cache
        def margin(rate: float) -> float:
            def with_this_rate(others: Array) -> float:
                return likelihood.log(np.insert(others, which, rate))

            drop = peak - _maximum(with_this_rate, np.delete(best, which))[1]
            # The square root makes this nearly a straight line, whose zero is found in few steps.
            return float(_Z - np.sqrt(2 * max(drop, 0) / bartlett))

        return limit if margin(limit) >= 0 else brentq(margin, best[which], limit, xtol=1e-4)

    low, high = np.array([[end(at, _LOWEST), end(at, _HIGHEST)] for at in range(len(best))]).T
    half_width = _jackknife_half_width(likelihood, best, (high - low) / (2 * _Z))
    ends = np.minimum(low, best - half_width), np.maximum(high, best + half_width)
    return np.column_stack([best, *ends]).clip(0, 1)


def _jackknife_half_width(likelihood: Likelihood, best: Array, error: Array) -> Array:
    """Return half the width of each rate's interval, from leaving out people in turn.

    The likelihood assumes that all people have the same rates, so its standard `error` is too small
    if they differ. Student's factor is huge for few people, who get it only if they clearly differ.
    """
    if (count := min(likelihood.people, _MAX_GROUPS)) < 2:
        return np.zeros_like(best)
    groups = np.arange(likelihood.people) % count

    def without(group: int) -> Array:
        return _maximum(lambda rates: likelihood.log(rates, groups != group), best)[0]

    variance = (count - 1) * np.var([without(group) for group in range(count)], axis=0)
    differ = (count - 1) * variance > chdtri(count - 1, _LEVEL) * error**2
    factor = np.where(differ | (count > _FEW_PEOPLE), stdtrit(count - 1, 1 - _LEVEL / 2), _Z)
    half_width: Array = factor * np.sqrt(variance)
    return half_width


def _maximum(log_likelihood: Callable[[Array], float], start: Array) -> tuple[Array, float]:
    """Return the best rates, and their log-likelihood."""
    if not len(start):
        return start, log_likelihood(start)

    def loss(rates: Array) -> float:
        return -log_likelihood(rates)

    found = minimize(loss, start, method="L-BFGS-B", bounds=[(_LOWEST, _HIGHEST)] * len(start))
    return found.x, -float(found.fun)
