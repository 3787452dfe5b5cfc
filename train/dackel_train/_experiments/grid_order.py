"""Finds the points of a grid at which the order of its agents changes."""

import itertools
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

from dackel_agents import TournamentResult

_ALPHA = 0.05


def compare_agents(
    names: Sequence[str], labels: Sequence[str], results: Sequence[TournamentResult]
) -> list[dict[str, Any]]:
    """Return for each pair of agents the points at which the first is ahead, behind or level.

    `labels` name the points. A lead counts only if it stands out from the noise of all comparisons
    together, so two equal agents seem to differ anywhere in at most 5% of grids.
    """
    pairs = list(itertools.combinations(range(len(names)), 2))
    comparisons = max(len(pairs) * len(results), 1)
    # Bonferroni's correction widens each 95% interval by this factor.
    widening = NormalDist().inv_cdf(_ALPHA / 2 / comparisons) / NormalDist().inv_cdf(_ALPHA / 2)
    found = []
    for first, second in pairs:
        points: dict[str, list[str]] = {"ahead": [], "behind": [], "level": []}
        for label, result in zip(labels, results, strict=True):
            pair = [result.names[first], result.names[second]]
            for each in result.summary["differences"]:
                if each["agents"] == pair and each["ci95"]:
                    points[_verdict(each["difference"], each["ci95"], widening)].append(label)
        agents = [names[first], names[second]]
        if len(points["behind"]) > len(points["ahead"]):
            agents.reverse()
            points["ahead"], points["behind"] = points["behind"], points["ahead"]
        found.append({"agents": agents} | points)
    return found


def describe_order(pairs: Sequence[dict[str, Any]]) -> list[str]:
    """Say in sentences where the order changes, and where two agents cannot be told apart."""
    sentences = []
    has_results = [pair["ahead"] or pair["level"] for pair in pairs]
    if any(has_results) and not any(pair["behind"] for pair in pairs):
        sentences.append("No two agents clearly change places.")
    for pair, was_compared in zip(pairs, has_results, strict=True):
        first, second = pair["agents"]
        if not was_compared:
            sentences.append(f"No point has a result for both {first} and {second}.")
        if pair["behind"]:
            sentences.append(
                f"The order changes: {first} is ahead of {second} at {_listed(pair['ahead'])}, "
                f"but behind at {_listed(pair['behind'])}."
            )
        if pair["level"]:
            where = _listed(pair["level"]) if pair["ahead"] else "any point"
            sentences.append(f"{first} and {second} cannot be told apart at {where}.")
    return sentences


def _verdict(lead: float, interval: Sequence[float], widening: float) -> str:
    low, high = (lead + widening * (end - lead) for end in interval)
    if low > 0:
        return "ahead"
    return "behind" if high < 0 else "level"


def _listed(labels: Sequence[str]) -> str:
    return " and at ".join(labels)
