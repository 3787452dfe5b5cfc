"""Builds the tree of all public moves in one round: the ways for two seats to lay and pass."""

from dataclasses import dataclass, field

import numpy as np

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import COPIES, NOBODY, PASS
from dackel_env._engine.rewards import LEAD_VALUE

# A role names a seat by the order of play, whatever the seat's number is.
ROLES = STARTER, FOLLOWER = 0, 1


@dataclass(eq=False, slots=True)
class Node:
    """A point in the round, as far as both seats can see it. At a leaf, `turn` is NOBODY."""

    number: int  # Leaves and inner nodes are numbered separately.
    turn: int
    snake: tuple[tuple[int, int], ...]  # Each card is a role and an animal.
    passed: tuple[bool, ...]
    children: dict[int, "Node"] = field(default_factory=dict)


def public_tree(options: Options) -> tuple[list[Node], list[Node]]:
    """Return the nodes at which a seat decides, with the root first, and the leaves."""
    hand_size = min(options.hand_size, options.animals * COPIES)
    nodes: list[Node] = []
    leaves: list[Node] = []

    def grow(snake: tuple[tuple[int, int], ...], passed: tuple[bool, ...], turn: int) -> Node:
        if all(passed):
            leaves.append(Node(len(leaves), NOBODY, snake, passed))
            return leaves[-1]
        turn = 1 - turn if passed[turn] else turn
        nodes.append(node := Node(len(nodes), turn, snake, passed))
        mine = [animal for role, animal in snake if role == turn]
        out = tuple(passed[role] or role == turn for role in ROLES)
        for animal in range(options.animals):
            if mine.count(animal) < COPIES:
                after = out if len(mine) + 1 == hand_size else passed
                node.children[animal] = grow((*snake, (turn, animal)), after, 1 - turn)
        node.children[PASS] = grow(snake, out, 1 - turn)
        return node

    grow((), (False, False), STARTER)
    return nodes, leaves


def snakes_of(nodes: list[Node]) -> tuple[Array, Array]:
    """Return the role and the animal of each laid card, as nodes × places padded with NOBODY."""
    cards = np.full((len(nodes), max(len(node.snake) for node in nodes), 2), NOBODY, np.int8)
    for row, node in zip(cards, nodes, strict=True):
        if node.snake:
            row[: len(node.snake)] = node.snake
    return cards[..., 0], cards[..., 1]


def starters_rewards(options: Options, leaves: list[Node], rolls: Array) -> Array:
    """Return the start player's reward as leaves × rolls. The other seat gets its negative."""
    roles, animals = snakes_of(leaves)
    safe = np.ones((len(ROLES), len(leaves), len(rolls)), bool)
    for animal in range(options.animals):
        dice_needed = (animals == animal).cumsum(1) * (animals == animal)
        for role in ROLES:
            safe[role] &= (dice_needed * (roles == role)).max(1)[:, None] <= rolls[:, animal]
    laid = np.array([(roles == role).sum(1) for role in ROLES], np.int8)
    discarded = safe * laid[..., None]
    lead = discarded[STARTER] - discarded[FOLLOWER]
    is_won = options.animals * COPIES - discarded.max(0) <= options.goal
    if_cut_off = lead * LEAD_VALUE if options.reward == "shaped" else 0.0
    rewards: Array = np.where(is_won, np.sign(lead), if_cut_off)
    return rewards
