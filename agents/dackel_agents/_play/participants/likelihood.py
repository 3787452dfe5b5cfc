"""The likelihood of memory rates, averaged over how people may guess and look away.

Each person keeps one guessing style. An unknown share of people never guess, and the others have
each of the remaining styles with equal probability. In an unknown share of looks, the person sees
nothing although the page showed the look. Both shares are averaged over a grid.
"""

from collections.abc import Callable

import numpy as np

from dackel_env._base.arrays import Array

_NEVER_GUESS = np.linspace(0.05, 0.95, 10)[:, None]
# The fit tries these shares of looks that a person misses. They end at 30%, since otherwise
# a person who remembers nothing could not be told from one who is always away.
_LOOKS_MISSED = np.array([0, 0.04, 0.08, 0.14, 0.2, 0.3])[:, None, None]
_TINY = 1e-300


class Likelihood:
    """The likelihood of some probes' answers. `people` has a label for each probe's person.

    `probabilities` turns rates into the probability of each answer in each guessing style.
    """

    def __init__(self, probabilities: Callable[[Array], Array], rates: int, people: Array) -> None:
        self._probabilities = probabilities
        self._without_looking = probabilities(np.zeros(rates))
        labels, self._person = np.unique(people, return_inverse=True)
        self.people = len(labels)
        self._order = np.argsort(self._person, kind="stable")
        self._starts = np.searchsorted(self._person[self._order], np.arange(self.people))
        others = self._without_looking.shape[1] - 1
        self._prior = np.hstack([_NEVER_GUESS, np.tile((1 - _NEVER_GUESS) / others, others)])

    def log(self, rates: Array, included: Array | slice = slice(None)) -> float:
        """Return the log-likelihood of the `included` people's answers, up to a constant."""
        by_style = self._log_by_style(self._probabilities(rates))[:, included]
        return float(np.logaddexp.reduce(self._log_by_shares(by_style).sum(1), axis=None))

    def attentive_styles(self, rates: Array) -> Array:
        """Return the probability that the person did look and has each style: probes × styles."""
        if_looking = self._probabilities(rates)
        by_style = self._log_by_style(if_looking)
        by_shares = self._log_by_shares(by_style)
        shares = by_shares.sum(1, keepdims=True)
        shares -= np.logaddexp.reduce(shares, axis=None)
        # The axes are the share of looks missed, the person, the share of guessers, and the style.
        joint = np.exp((shares - by_shares)[..., None] + by_style[:, :, None]) * self._prior
        looked = (1 - _LOOKS_MISSED) * if_looking / self._with_missed_looks(if_looking)
        attentive: Array = (joint.sum(2)[:, self._person] * looked).sum(0)
        return attentive

    def _with_missed_looks(self, if_looking: Array) -> Array:
        mixed: Array = (1 - _LOOKS_MISSED) * if_looking + _LOOKS_MISSED * self._without_looking
        return mixed + _TINY

    def _log_by_style(self, if_looking: Array) -> Array:
        """Return each person's log-likelihood: shares of looks missed × people × styles."""
        logs = np.log(self._with_missed_looks(if_looking))
        return np.add.reduceat(logs[:, self._order], self._starts, axis=1)

    def _log_by_shares(self, by_style: Array) -> Array:
        """Average over the styles: shares of looks missed × people × shares of guessers."""
        highest = by_style.max(2, keepdims=True)
        averaged: Array = highest + np.log(np.exp(by_style - highest) @ self._prior.T)
        return averaged
