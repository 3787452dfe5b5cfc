"""Passes over one seat's decisions, for all its recalls at once.

Arrays are moves × recalls. Their last row stands for the start, before any move.
"""

from typing import NamedTuple

from dackel_env._base.arrays import Array
from dackel_env._jit.compiler import kernel

START = -1


class Links(NamedTuple):
    """How a seat's decisions hang together. Each comes after the one that leads to it."""

    parent: Array  # for each decision, the seat's own move before it, or START
    first_move: Array  # for each decision, and one past the last


@kernel
def realise(links: Links, policy: Array, plan: Array) -> None:
    """The chance that the seat makes each move, if the other seat lets it get there."""
    plan[START].fill(1.0)
    for decision in range(len(links.parent)):
        reach = plan[links.parent[decision]]
        for move in range(links.first_move[decision], links.first_move[decision + 1]):
            for recall in range(len(reach)):
                plan[move, recall] = reach[recall] * policy[move, recall]


@kernel
def respond(links: Links, values: Array, policy: Array) -> None:
    """Choose the best moves, from the last decision back. `values[START]` gets what they earn."""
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
    """Add what each move would have earned beyond the policy.

    Of the sum, `keep[0]` is kept where it is negative, and `keep[1]` where it is positive.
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
    """`target[given] += source[taken]`, where a row may be given to more than once."""
    for pair in range(len(taken)):
        row, onto = source[taken[pair]], target[given[pair]]
        for column in range(len(row)):
            onto[column] += row[column]
