"""The probability of a probe's answer, if the person follows the memory model and then guesses.

A guessing style says how a person fills up what they remember. Style 0 adds nothing. Rates are
fractions here, not percent.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.special import comb, factorial

from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS, COPIES, DICE
from dackel_env._jit.compiler import kernel

from .probes import Probe

_COUNTS = np.arange(DICE + 1)
_CHOOSE, _FACTORIAL = comb(_COUNTS[:, None], _COUNTS), factorial(_COUNTS)
_TINY = 1e-300  # It stands in for a probability of 0, whose logarithm would be infinite.


def _binomial(successes: Array, trials: Array, rate: Array | float) -> Array:
    """Return the binomial probability, which is 0 where `successes` is out of range."""
    possible = successes.clip(0, trials)
    probability = _CHOOSE[trials, possible] * rate**possible * (1 - rate) ** (trials - possible)
    return np.where(successes == possible, probability, 0)


def _hand_style(any_card: float, once: float) -> Array:
    """Return the probability of each reported count (columns) for each noticed count (rows).

    The person adds each card that they did not notice with the probability `any_card`. Then they
    name each animal that is still missing with the probability `once`.
    """
    noticed, reported = np.indices((COPIES + 1, COPIES + 1))
    style = _binomial(reported - noticed, COPIES - noticed, any_card)
    named_once = once * style[0, 0]
    style[0, :2] += -named_once, named_once
    return style


_HAND_STYLES = np.array(
    [_hand_style(*style) for style in product(np.linspace(0, 0.7, 8), np.linspace(0, 1, 5))]
)
# For each die that was not noticed, the probability that the person names a random animal.
_DICE_STYLES = np.linspace(0, 1, 11)


class HandAnswers:
    """The answers to probes of the hand, which depend on the rate `hand`."""

    def __init__(self, probes: Sequence[Probe]) -> None:
        self._ticks = np.array([probe.ticks for probe in probes])
        self._shown = _padded([probe.shown for probe in probes])
        self._reported = _padded([probe.reported for probe in probes])
        # Each probe's number of animals for each pair of a shown and a reported count.
        self._animals = np.zeros((len(probes), COPIES + 1, COPIES + 1))
        for place, probe in enumerate(probes):
            np.add.at(self._animals[place], (probe.shown, probe.reported), 1)

    def probabilities(self, rates: Array) -> Array:
        """Return the probability of each answer in each style: probes × styles."""
        logs = np.log(self._noticing(rates)[:, None] @ _HAND_STYLES + _TINY)
        probabilities: Array = np.exp(np.einsum("pkhr,phr->pk", logs, self._animals))
        return probabilities

    def noticed(self, rates: Array) -> Array:
        """Return the probability that each animal was noticed: probes × animals × styles."""
        noticing = self._noticing(rates)[np.arange(len(self._ticks))[:, None], self._shown]
        joint = np.einsum("pan,knpa->pakn", noticing, _HAND_STYLES[:, :, self._reported])
        noticed: Array = joint[..., 1:].sum(-1) / (joint.sum(-1) + _TINY)
        return noticed

    def _noticing(self, rates: Array) -> Array:
        """Return the probability of each noticed count: probes × shown count × noticed count."""
        shown, noticed = np.indices((COPIES + 1, COPIES + 1))
        return _binomial(noticed, shown, 1 - (1 - rates[0]) ** self._ticks[:, None, None])


class DiceAnswers:
    """The answers to probes of the dice, which depend on `focus`, `glance` and `slip`.

    An answer does not tell how many of its dice were noticed, nor how many of those were stored
    without a slip. So its probability is a sum over these two counts.

    `in_mind` is the probability that each animal was in mind during the look: probes × animals.
    """

    def __init__(self, probes: Sequence[Probe], in_mind: Array) -> None:
        self._ticks = np.array([probe.ticks for probe in probes])[:, None]
        self._shown = _padded([probe.shown for probe in probes])
        self._reported = _padded([probe.reported for probe in probes])
        self._in_mind = np.ascontiguousarray(in_mind).clip(0, 1)  # Rounding can exceed 1.
        dice, reported = self._shown.sum(1)[:, None], self._reported.sum(1)[:, None]
        # Slips and guesses land on any animal in play. This is by the dice stored without a slip.
        animals = np.array([len(probe.shown) for probe in probes], float)[:, None]
        at_random = (reported - _COUNTS).clip(0)
        self._landing = _FACTORIAL[at_random] / animals**at_random
        # The probability of just enough guesses to fill the answer: probes × noticed × styles.
        guesses, missed = reported - _COUNTS, (dice - _COUNTS).clip(0)
        self._guessing = _binomial(guesses[..., None], missed[..., None], _DICE_STYLES)

    def probabilities(self, rates: Array) -> Array:
        """Return the probability of each answer in each style: probes × styles."""
        noticing = 1 - (1 - rates[:2]) ** self._ticks
        ways = np.zeros((len(self._ticks), DICE + 1, DICE + 1))
        _count_ways(self._shown, self._reported, self._in_mind, noticing, rates[2], ways)
        by_noticed = ways @ self._landing[..., None]
        probabilities: Array = (by_noticed.mT @ self._guessing)[:, 0]
        return probabilities


@kernel
def _count_ways(
    shown: Array, reported: Array, in_mind: Array, noticing: Array, slip: float, ways: Array
) -> None:
    """Fill `ways[probe, noticed, kept]`, where `kept` dice were stored without a slip.

    An entry is the probability of these two counts, divided by the number of orders in which slips
    and guesses can supply the rest of each animal's report. It is built up animal by animal.
    """
    for probe in range(len(ways)):
        table, dice_so_far = ways[probe], 0
        table[0, 0] = 1.0
        focus, glance = noticing[probe, 0], noticing[probe, 1]
        for animal in range(ANIMALS):
            dice, said = shown[probe, animal], reported[probe, animal]
            minded = in_mind[probe, animal]
            # Going down from the highest counts lets the table be updated in place.
            for noticed_before in range(dice_so_far, -1, -1):
                for noticed in range(dice, -1, -1):
                    missed = dice - noticed
                    seeing = _CHOOSE[dice, noticed] * (
                        minded * focus**noticed * (1 - focus) ** missed
                        + (1 - minded) * glance**noticed * (1 - glance) ** missed
                    )
                    for kept in range(min(noticed, said) + 1):
                        storing = _CHOOSE[noticed, kept] * (1 - slip) ** kept
                        weight = seeing * storing * slip ** (noticed - kept)
                        weight /= _FACTORIAL[said - kept]
                        for kept_before in range(noticed_before + 1):
                            added = weight * table[noticed_before, kept_before]
                            if noticed == 0:
                                table[noticed_before, kept_before] = added
                            else:
                                table[noticed_before + noticed, kept_before + kept] += added
            dice_so_far += dice


def _padded(counts: Sequence[Array]) -> Array:
    """Stack the counts as probes × animals, with zeros for the animals that are not in play."""
    stacked = np.zeros((len(counts), ANIMALS), np.int64)
    for row, each in zip(stacked, counts, strict=True):
        row[: len(each)] = each
    return stacked
