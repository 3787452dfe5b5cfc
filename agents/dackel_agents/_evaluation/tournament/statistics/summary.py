"""Computes the standings from the rows of the finished games."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dackel_env._base.arrays import Array

from .confidence_sequences import (
    critical_value_at_any_time,
    difference_at_any_time,
    share_at_any_time,
)
from .intervals import (
    ALPHA,
    Interval,
    adjusted_with_interval,
    critical_value,
    difference_with_interval,
    ratings,
    share_with_interval,
)


class Totals:
    """Each agent's sums by deal, and the estimates that follow from them.

    An agent is known by its place among those that played: the `ranked` ones, then the field.
    With `sequential`, the intervals are confidence sequences, and all of them hold at once.
    """

    def __init__(self, games: Array, ranked: int, sequential: bool) -> None:
        is_present = np.bincount(games["agent"].ravel()) > 0
        self.present = np.flatnonzero(is_present)
        self.seated = (is_present.cumsum() - 1)[games["agent"]]
        self.deals, self._even = int(games["deal"].max()) + 1, 1 / self.seated.shape[1]
        self._cells = (self.seated * self.deals + games["deal"][:, None]).ravel()
        self._shares, self.seats = self.by_deal(games["win_share"]), self.by_deal(1)
        self._has_winner: Array = np.asarray(self.by_deal(~games["truncated"][:, None]).any(1))
        self._ranked, self._has_field = ranked, len(self.present) > ranked
        comparisons = math.comb(ranked, 2) + (ranked if self._has_field else 0)
        self._alpha = ALPHA / max(comparisons, 1) if sequential else None

    def by_deal(self, values: Any) -> Array:
        """Sum an array of games × seats into one of agents × deals."""
        weights = np.broadcast_to(values, self.seated.shape).ravel()
        sums = np.bincount(self._cells, weights, len(self.present) * self.deals)
        return sums.reshape(-1, self.deals)

    @property
    def critical_value(self) -> float:
        """The half-width of an interval, in standard errors."""
        usual = critical_value(self.deals)
        if self._alpha:
            return max(critical_value_at_any_time(self.deals, self._alpha), usual)
        return usual

    def share(self, place: int) -> tuple[float, Interval] | None:
        """Return an agent's win share and interval, or None if none of its games had a winner."""
        if not self._has_winner[place]:
            return None
        sums, counts = self._shares[place], self.seats[place]
        share, interval = share_with_interval(sums, counts)
        return share, share_at_any_time(sums, counts, self._alpha) if self._alpha else interval

    def difference(self, first: int, second: int) -> tuple[float, Interval] | None:
        """Return the lead of the first agent's win share over the second's, and its interval."""
        if not (self._has_winner[first] and self._has_winner[second]):
            return None
        # Every deal seats both agents equally often, so the first one's counts serve for both.
        gaps, counts = self._shares[first] - self._shares[second], self.seats[first]
        lead, interval = difference_with_interval(gaps, counts)
        return lead, difference_at_any_time(gaps, counts, self._alpha) if self._alpha else interval

    def is_clear(self) -> bool:
        """Whether all agents differ from each other and, among a field, from an even share."""
        for estimate, tie in self._comparisons():
            if estimate is None:
                return False
            _, (low, high) = estimate
            if low <= tie <= high:
                return False
        return True

    def _comparisons(self) -> Iterator[tuple[tuple[float, Interval] | None, float]]:
        """Yield each estimate that must be settled, with the value that would mean a tie."""
        if self._has_field:
            for place in range(self._ranked):
                yield self.share(place), self._even
        for pair in itertools.combinations(range(self._ranked), 2):
            yield self.difference(*pair), 0


def summarise(
    games: Array,
    names: Sequence[str],
    ranked: Sequence[int],
    sequential: bool = False,
    adjusted: Array | None = None,
) -> dict[str, Any]:
    """Return the standings, the head-to-head table and the differences, as in `results.json`.

    `ranked` are the indices of the agents to compare. Any other that has played is the field.
    `adjusted` has an adjusted win share for each game, or NaN if the game was not judged.
    """
    summary: dict[str, Any] = {"agents": [], "field": None, "head_to_head": [], "differences": []}
    summary |= {"games": len(games), "deals": int(games["deal"].max(initial=-1)) + 1}
    summary |= {"truncated": int(games["truncated"].sum()), "is_clear": None}
    if not len(games):
        return summary
    totals = Totals(games, len(ranked), sequential)
    standings = _standings(games, totals, names)
    if adjusted is not None:
        for place, sums in enumerate(totals.by_deal(adjusted[:, None])):
            has_share = place < len(ranked) and standings[place]["win_share"] is not None
            found = None
            if has_share and not np.isnan(sums).any():
                found = adjusted_with_interval(sums, totals.seats[place], totals.critical_value)
            standings[place] |= _keys(found, "adjusted_win_share", "adjusted_ci95")
    return summary | {
        "agents": standings[: len(ranked)],
        "field": next(iter(standings[len(ranked) :]), None),
        "head_to_head": _head_to_head(games, totals.seated, len(standings)),
        "differences": [
            {"agents": [names[ranked[first]], names[ranked[second]]]}
            | _keys(totals.difference(first, second), "difference", "ci95")
            for first, second in itertools.combinations(range(len(ranked)), 2)
        ],
        "is_clear": totals.is_clear() if sequential else None,
    }


def _standings(games: Array, totals: Totals, names: Sequence[str]) -> list[dict[str, Any]]:
    seated, count = totals.seated, len(totals.present)

    def total(values: Array) -> list[float]:
        weights = np.broadcast_to(values, seated.shape).ravel()
        return list(np.bincount(seated.ravel(), weights, count).tolist())

    # An agent that holds several seats of a game counts that game once, at its first seat.
    is_first = np.ones(seated.shape, bool)
    for seat, later in itertools.combinations(range(seated.shape[1]), 2):
        is_first[:, later] &= seated[:, seat] != seated[:, later]
    played, truncated = total(is_first), total(is_first & games["truncated"][:, None])
    seats, rounds = totals.seats.sum(1).tolist(), total(games["rounds"][:, None])
    failures, laid, specials, illegal, decisions = (
        total(games[key])
        for key in ("failures", "cards_laid", "specials_used", "illegal", "decisions")
    )
    rating, *errors = ratings(seated, games["win_share"], games["deal"], count)
    halves, margins = (np.array(errors) * totals.critical_value).tolist()
    standings = []
    for place, (middle, half) in enumerate(zip(rating.tolist(), halves, strict=True)):
        share = totals.share(place)
        ends = (middle - half, middle + half) if totals.deals > 1 else None
        standings.append(
            {"name": names[totals.present[place]], "games": int(played[place])}
            | _keys(share, "win_share", "ci95")
            | _keys(share and (middle, ends), "rating", "rating_ci95")
            | {
                "rating_margin": margins[place] if share and ends else None,
                "failure_rate": failures[place] / rounds[place],
                "cards_laid": laid[place] / seats[place],
                "specials_used": specials[place] / seats[place],
                "illegal_rate": illegal[place] / max(decisions[place], 1),
                "truncated": int(truncated[place]),
            }
        )
    return standings


def _keys(found: tuple[float, Interval | None] | None, name: str, ends: str) -> dict[str, Any]:
    """Put an estimate under the key `name`, and its interval under the key `ends`."""
    value, interval = found or (None, None)
    return {name: value, ends: interval and list(interval)}


def _head_to_head(games: Array, seated: Array, count: int) -> list[list[float | None]]:
    """Return how often a row's agent ended with fewer cards than a column's. A tie counts half."""
    ahead, met, decided = np.zeros((3, count * count))
    cards = np.where(games["truncated"][:, None], 0, games["cards_left"])
    for seat, other in itertools.permutations(range(seated.shape[1]), 2):
        pairs = seated[:, seat] * count + seated[:, other]
        ahead += np.bincount(pairs, (1 + np.sign(cards[:, other] - cards[:, seat])) / 2, len(met))
        met += np.bincount(pairs, minlength=len(met))
        decided += np.bincount(pairs, ~games["truncated"], len(met))
    decided[:: count + 1] = 0
    cells = np.where(decided > 0, ahead / met.clip(1), np.array(None))
    return list(cells.reshape(count, count).tolist())
