"""The exact log-likelihood of each probe under the memory model. Rates are fractions here."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy.special import comb, factorial

from dackel_env._base.arrays import Array
from dackel_env._base.terms import DICE

from .probes import Probe

_COUNTS = np.arange(DICE + 1)
_CHOOSE, _FACTORIAL = comb(_COUNTS[:, None], _COUNTS), factorial(_COUNTS)


class HandLikelihood:
    """Of the rate `hand`. A reported card that was not there is no card noticed."""

    def __init__(self, probes: Sequence[Probe]) -> None:
        self._ticks = np.array([probe.ticks for probe in probes])
        self._cards = np.array([probe.shown.sum() for probe in probes])
        self._noticed = np.array([np.minimum(each.shown, each.recall).sum() for each in probes])

    def __call__(self, rates: Array) -> Array:
        return _log_chance(rates[0], self._ticks, self._cards, self._noticed)


class DiceLikelihood:
    """Of `focus`, `glance` and `slip`.

    A recall tells how many dice were noticed, but neither how many of them showed an animal in
    mind, nor how many slipped. So its chance is a sum over those two counts.
    """

    def __init__(self, probes: Sequence[Probe]) -> None:
        def column(values: list[float]) -> Array:
            return np.array(values)[:, None]

        self._ticks = column([probe.ticks for probe in probes])
        self._in_mind = column([probe.shown[probe.in_mind].sum() for probe in probes])
        self._others = column([probe.shown.sum() for probe in probes]) - self._in_mind
        self._noticed = column([probe.recall.sum() for probe in probes])
        self._ways = np.reshape([_ways(probe) for probe in probes], (-1, DICE + 1, DICE + 1))

    def __call__(self, rates: Array) -> Array:
        focus, glance, slip = rates
        # Where a count is out of range there are no ways, and any finite chance will do.
        focused = np.minimum(_COUNTS, self._in_mind)
        glanced = np.clip(self._noticed - _COUNTS, 0, self._others)
        noticing = _log_chance(focus, self._ticks, self._in_mind, focused)
        noticing += _log_chance(glance, self._ticks, self._others, glanced)
        storing = (self._ways @ (slip / (1 - slip)) ** _COUNTS) * (1 - slip) ** self._noticed
        with np.errstate(divide="ignore"):
            return np.asarray(np.logaddexp.reduce(noticing + np.log(storing), 1))


def _log_chance(rate: float, ticks: Array, shown: Array, noticed: Array) -> Array:
    """That just these of the things shown are noticed within the ticks."""
    missing = ticks * np.log1p(-rate)
    chance: Array = noticed * np.log(-np.expm1(missing)) + (shown - noticed) * missing
    return chance


def _ways(probe: Probe) -> Array:
    """The ways to this recall, by the dice noticed of animals in mind, and by the slips.

    Each is weighted by the chance that its slips land on the animals that they must.
    """
    assert probe.in_mind is not None
    groups = (probe.in_mind, ~probe.in_mind)
    weights = [_stored_rightly(probe.shown[group], probe.recall[group]) for group in groups]
    in_mind, others = (probe.shown[group].sum() for group in groups)
    ways = np.zeros((DICE + 1, DICE + 1))
    for (first, second), weight in np.ndenumerate(np.outer(*weights)):
        slips = probe.recall.sum() - first - second
        landing = _FACTORIAL[slips] / float(len(probe.shown)) ** slips
        sources = _CHOOSE[in_mind - first, : slips + 1] * _CHOOSE[others - second, slips::-1]
        ways[first : first + slips + 1, slips] += weight * landing * sources
    return ways


def _stored_rightly(shown: Array, recall: Array) -> Array:
    """By the dice stored without a slip: the ways to pick them, over the orders of the rest."""
    by_animal = (
        _CHOOSE[dice, : min(dice, said) + 1] / _FACTORIAL[said - _COUNTS[: min(dice, said) + 1]]
        for dice, said in zip(shown, recall, strict=True)
    )
    return reduce(np.convolve, by_animal, np.ones(1))
