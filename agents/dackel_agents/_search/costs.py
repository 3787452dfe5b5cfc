"""Measures what the moves of one game cost, and spends its worlds where the answer is still open.

The best of many noisy values is too high, so this takes two steps with separate worlds. The first
looks for each move's rival, the move that is most likely better. The second measures the cost
against that rival, in a number of worlds that is fixed beforehand, so the figure has no bias.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS

from .._core.turns import Turns
from .judge import Judge
from .reasons import EFFECTS, reason_for

# A game may take this many rollout moves, times the size of a batch of worlds. The first step may
# use this share of that budget.
_BUDGET, _FIRST_STEPS_SHARE = 24_000, 0.65
# A smaller cost than this share of the win is never called a mistake.
_NEGLIGIBLE = 0.005
# A mistake must exceed this many standard errors, in each of the two steps.
_SIGNIFICANT = 2
# A move's gain has a normal prior, whose deviation is _SPREAD. Its mean is _TRUST times the log of
# how much more often the judge makes it than the played move. _RARE keeps that log finite.
_SPREAD, _TRUST, _RARE = 0.025, 0.003, 1e-3
# A few worlds may agree by luck, so the first step adds this to a move's squared deviations.
_UNSEEN_NOISE = 0.25
# Each pass of the first step gives one more batch of worlds to this many of the most open moves.
_MOVES_PER_PASS = 48
# A move is settled once a batch would change its estimate by less than this over √worlds.
_SETTLED = 0.008
# The second step aims at an error of this share of a suspected cost, in at most so many batches.
_RELATIVE_ERROR, _MOST_BATCHES = 0.2, 32
# An exact cost comes without rollouts, so this many worlds are played to find its reason.
_WORLDS_FOR_REASON = 256
# Each batch of worlds adds one more of this irrational step to its seed, so that no seed repeats.
_GOLDEN = (5**0.5 - 1) / 2


class Costs(NamedTuple):
    """What each decision cost. The fields are those of the same name in `JudgedGame`."""

    values: Array
    best: Array
    raw_cost: Array
    error: Array
    is_mistake: Array
    reasons: Array


class _Gains:
    """Adds up how much better other moves do than those that were played, over batches of worlds.

    Each array is rows × 23. Two instances use different worlds if their `direction` is 1 and -1.
    """

    def __init__(self, judge: Judge, turns: Turns, played: Array, direction: int) -> None:
        self._judge, self._turns, self._played, self._direction = judge, turns, played, direction
        self._batches = np.zeros(len(turns), np.int64)
        self.worlds, self._sums, self._squares = np.zeros((3, len(turns), ACTIONS))
        self.played_shares = np.zeros(len(turns))
        """The sum of the played move's shares, over its `worlds`."""
        self._effects = np.zeros((len(turns), ACTIONS, EFFECTS))

    def sample(self, wanted: Array, batches: Array, worlds: int) -> None:
        """Play the `wanted` moves and the played one in `batches[row]` more batches of worlds."""
        rows = np.arange(len(batches)).repeat(batches)
        numbers = np.arange(len(rows)) - (batches.cumsum() - batches)[rows] + self._batches[rows]
        self._batches += batches
        turns = self._turns.take(rows)
        turns.uniform = (turns.uniform + self._direction * (numbers + 1) * _GOLDEN) % 1
        wanted = (wanted | _only(self._played))[rows]
        for outcomes in self._judge.outcomes(turns, wanted, worlds):
            at, shares = rows[outcomes.rows], np.nan_to_num(outcomes.shares)
            played = shares[np.arange(len(at)), self._played[at]]
            gains = shares - played[:, None]
            weights = wanted[outcomes.rows] * outcomes.effective[:, None]
            np.add.at(self.worlds, at, weights)
            np.add.at(self._sums, at, weights * gains.mean(2))
            np.add.at(self._squares, at, weights * (gains**2).mean(2))
            np.add.at(self.played_shares, at, outcomes.effective * played.mean(1))
            np.add.at(self._effects, at, weights[..., None] * outcomes.effects)

    @property
    def mean(self) -> Array:
        mean: Array = self._sums / self.worlds.clip(1)
        return mean

    @property
    def variance(self) -> Array:
        """The variance of the gain in a single world."""
        variance: Array = (self._squares - self._sums * self.mean) / (self.worlds - 1).clip(1)
        return variance.clip(0)

    def effects(self, row: int, action: int) -> Array:
        """Return how the round ends on average after one move, as `effects_of` describes it."""
        effects: Array = self._effects[row, action] / self.worlds[row, action]
        return effects


def costs_of(
    judge: Judge, turns: Turns, played: Array, worlds: int, progress: Callable[[float], None]
) -> Costs:
    """Judge the `played` moves, with batches of `worlds` worlds. `progress` gets 0 to 1."""
    rows, started = np.arange(len(turns)), judge.work

    def share_spent() -> float:
        share = (judge.work - started) / (_BUDGET * worlds)
        progress(min(share, 1))
        return share

    first, second = _Gains(judge, turns, played, 1), _Gains(judge, turns, played, -1)
    gains, errors = _find_rivals(judge, first, turns, played, worlds, share_spent)
    rivals = gains.argmax(1)
    gain, error = gains[rows, rivals], errors[rows, rivals]
    is_suspect = gain > np.maximum(_SIGNIFICANT * error, _NEGLIGIBLE)

    needed = first.variance[rows, rivals] / (_RELATIVE_ERROR * gain.clip(_NEGLIGIBLE)) ** 2
    batches = np.where(is_suspect, np.ceil(needed / worlds).clip(2, _MOST_BATCHES), 2)
    more = np.where(rivals == played, 0, batches - 1)
    # One batch for every move shows what a batch takes, and so how many more the budget allows.
    before = share_spent()
    second.sample(_only(rivals), np.ones(len(rows), np.int64), max(worlds, 2))
    after = share_spent()
    planned, left = more.sum() * (after - before) / len(rows), max(1 - after, 0)
    if planned > left:
        more *= left / planned
    second.sample(_only(rivals), more.round().astype(np.int64), worlds)

    cost = second.mean[rows, rivals]
    error = np.sqrt(second.variance / second.worlds.clip(1))[rows, rivals]
    is_mistake = is_suspect & (cost > np.maximum(_SIGNIFICANT * error, _NEGLIGIBLE))
    reasons = np.full(len(rows), "", object)
    for row in np.flatnonzero(is_mistake).tolist():
        reasons[row] = _reason(judge, turns, second, row, [played[row], rivals[row]])
    played_worlds = (first.worlds + second.worlds)[rows, played]
    value = (first.played_shares + second.played_shares) / played_worlds
    values = np.where(turns.action_mask, (value[:, None] + first.mean).clip(0, 1), np.nan)
    return Costs(values, np.where(cost > 0, rivals, played), cost, error, is_mistake, reasons)


def _find_rivals(
    judge: Judge,
    gains: _Gains,
    turns: Turns,
    played: Array,
    worlds: int,
    share_spent: Callable[[], float],
) -> tuple[Array, Array]:
    """Sample the open moves, and return the posterior mean and deviation of every move's gain."""
    rows = np.arange(len(turns))
    liking = np.log(judge.player.probs(turns.take(rows)) + _RARE)
    prior = _TRUST * (liking - liking[rows, played, None])
    is_other = turns.action_mask & ~_only(played)
    gains.sample(is_other, np.ones(len(rows), np.int64), -(-worlds // 4))
    while True:
        count = gains.worlds.clip(1)
        noise = (gains.variance + _UNSEEN_NOISE / count) / count
        weight = _SPREAD**2 / (_SPREAD**2 + noise)
        mean = np.where(turns.action_mask, prior + weight * (gains.mean - prior), -np.inf)
        deviation = np.sqrt(weight * noise)

        # A move is open if its gain is uncertain, and close to where that would change the answer.
        leaders = _only(mean.argmax(1))
        # The leader's question is whether it gains enough, and the others' whether they beat it.
        bar = np.where(leaders, _NEGLIGIBLE, mean.max(1, keepdims=True))
        is_close = np.exp(-(((mean - bar) / deviation) ** 2) / 4)
        openness = is_other * is_close * deviation * np.sqrt(worlds / (count + worlds))
        cutoff = np.sort(openness, None)[-min(_MOVES_PER_PASS, openness.size)]
        wanted = openness >= max(cutoff, _SETTLED / np.sqrt(worlds))
        if not wanted.any() or share_spent() > _FIRST_STEPS_SHARE:
            return mean, deviation
        gains.sample(wanted, wanted.any(1).astype(np.int64), worlds)


def _reason(judge: Judge, turns: Turns, gains: _Gains, row: int, moves: list[int]) -> str:
    """Say why the first of two `moves` is worse than the second."""
    effects = np.array([gains.effects(row, action) for action in moves])
    if np.isnan(effects).any():
        wanted = np.isin(np.arange(ACTIONS), moves)[None]
        (outcomes,) = judge.sampled_outcomes(turns.take([row]), wanted, _WORLDS_FOR_REASON)
        effects = outcomes.effects[0, moves]
    return reason_for(*effects)


def _only(actions: Array) -> Array:
    """Return a mask of rows × 23 that marks one action in each row."""
    mask: Array = actions[:, None] == np.arange(ACTIONS)
    return mask
