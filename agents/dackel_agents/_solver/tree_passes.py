"""Compiled forward and backward passes over one seat's decisions, for all its recalls at once.

Arrays are moves × recalls. Their last row stands for the start, before any move.
"""

from typing import NamedTuple

from dackel_env._base.arrays import Array
from dackel_env._jit.compiler import kernel

START = -1


class Links(NamedTuple):
    """The tree of one seat's decisions. A decision is always listed after its parent."""

    parent: Array
    """For each decision, this holds the seat's own previous move, or START."""
    first_move: Array
    """The moves of decision `d` are numbered from `first_move[d]` up to `first_move[d + 1]`."""


@kernel
def realise(links: Links, policy: Array, plan: Array) -> None:
    """Fill `plan` with the product of the seat's own probabilities up to and including a move."""
    plan[START].fill(1.0)
    for decision in range(len(links.parent)):
        reach = plan[links.parent[decision]]
        for move in range(links.first_move[decision], links.first_move[decision + 1]):
            for recall in range(len(reach)):
                plan[move, recall] = reach[recall] * policy[move, recall]


@kernel
def respond(links: Links, values: Array, policy: Array) -> None:
    """Fill `policy` with a best response, working backwards. `values[START]` gets its value."""
    for decision in range(len(links.parent) - 1, -1, -1):
        first, stop = links.first_move[decision], links.first_move[decision + 1]
        for recall in range(values.shape[1]):
            best = first
            for move in range(first, stop):
                policy[move, recall] = 0.0
                best = move if values[move, recall] > values[best, recall] else best
            policy[best, recall] = 1.0
            values[links.parent[decision], recall] += values[best, recall]


@kernel
def regret(links: Links, values: Array, policy: Array, regrets: Array, keep: Array) -> None:
    """Add to `regrets` how much more each move would have earned than the policy does.

    Negative totals are then discounted by the factor `keep[0]`, and positive ones by `keep[1]`.
    """
    for decision in range(len(links.parent) - 1, -1, -1):
        first, stop = links.first_move[decision], links.first_move[decision + 1]
        for recall in range(values.shape[1]):
            earned = 0.0
            for move in range(first, stop):
                earned += policy[move, recall] * values[move, recall]
            for move in range(first, stop):
                total = regrets[move, recall] + values[move, recall] - earned
                regrets[move, recall] = total * keep[int(total > 0)]
            values[links.parent[decision], recall] += earned


@kernel
def in_proportion(links: Links, weights: Array, policy: Array) -> None:
    """Play each move in proportion to its positive weight, or all alike if none has any."""
    for decision in range(len(links.parent)):
        first, stop = links.first_move[decision], links.first_move[decision + 1]
        for recall in range(weights.shape[1]):
            total = 0.0
            for move in range(first, stop):
                total += max(weights[move, recall], 0.0)
            for move in range(first, stop):
                share = max(weights[move, recall], 0.0) / total
                policy[move, recall] = share if total else 1 / (stop - first)


@kernel
def add_rows(source: Array, taken: Array, target: Array, given: Array) -> None:
    """Compute `target[given] += source[taken]`, adding up rows that `given` names repeatedly."""
    for pair in range(len(taken)):
        row, onto = source[taken[pair]], target[given[pair]]
        for column in range(len(row)):
            onto[column] += row[column]
