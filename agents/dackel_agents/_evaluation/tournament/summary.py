"""From the rows of games to standings."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from dackel_env._base.arrays import Array

from .entrants import Entrant
from .statistics import difference_with_interval, ratings, share_with_interval


def summarise(games: Array, entrants: Sequence[Entrant], named: Sequence[int]) -> dict[str, Any]:
    """`named` lists the agents that are ranked. Whoever else has played is the field."""
    summary: dict[str, Any] = {"agents": [], "field": None, "head_to_head": [], "differences": []}
    deals = int(games["deal"].max(initial=-1)) + 1
    summary |= {"games": len(games), "deals": deals, "truncated": int(games["truncated"].sum())}
    if not len(games):
        return summary
    present = np.unique(games["agent"])
    seated, count = np.searchsorted(present, games["agent"]), len(present)
    cells = (games["deal"][:, None].astype(np.int64) * count + seated).ravel()
    shares = np.bincount(cells, games["win_share"].ravel(), deals * count).reshape(deals, count)
    seats = np.bincount(cells, minlength=deals * count).reshape(deals, count)
    rating, half_width = ratings(seated, games["win_share"], games["deal"], count)

    for place, who in enumerate(present.tolist()):
        mine = seated == place
        share, interval = share_with_interval(shares[:, place], seats[:, place])
        middle, half = float(rating[place]), float(half_width[place])
        standing = {
            "name": entrants[who].name,
            "games": int(mine.any(-1).sum()),
            "win_share": share,
            "ci95": list(interval),
            "rating": middle,
            "rating_ci95": [middle - half, middle + half] if deals > 1 else None,
            "failure_rate": float(games["failures"][mine].sum() / (games["rounds"] @ mine.sum(-1))),
            "cards_laid": float(games["cards_laid"][mine].mean()),
            "specials_used": float(games["specials_used"][mine].mean()),
            "illegal_rate": _illegal_rate(games, mine),
        }
        if who in named:
            summary["agents"].append(standing)
        else:
            summary["field"] = standing

    summary["head_to_head"] = _head_to_head(games, seated, count)
    for first, second in itertools.combinations(range(len(named)), 2):
        # Every deal seats both equally often.
        gaps = shares[:, first] - shares[:, second]
        difference, interval = difference_with_interval(gaps, seats[:, first])
        summary["differences"].append(
            {
                "agents": [entrants[named[first]].name, entrants[named[second]].name],
                "difference": difference,
                "ci95": list(interval),
            }
        )
    return summary


def _illegal_rate(games: Array, mine: Array) -> float:
    illegal = games["illegal"].sum(where=mine)
    return float(illegal and illegal / games["decisions"].sum(where=mine))


def _head_to_head(games: Array, seated: Array, count: int) -> list[list[float | None]]:
    """How often the row's agent ended with fewer cards than the column's. A tie counts half."""
    ahead, met = np.zeros(count * count), np.zeros(count * count)
    cards = np.where(games["truncated"][:, None], 0, games["cards_left"])
    for seat, other in itertools.permutations(range(seated.shape[1]), 2):
        pairs = seated[:, seat] * count + seated[:, other]
        ahead += np.bincount(pairs, (1 + np.sign(cards[:, other] - cards[:, seat])) / 2, len(met))
        met += np.bincount(pairs, minlength=len(met))
    met[:: count + 1] = 0
    cells = [
        won / total if total else None
        for won, total in zip(ahead.tolist(), met.tolist(), strict=True)
    ]
    return [cells[row * count : (row + 1) * count] for row in range(count)]
